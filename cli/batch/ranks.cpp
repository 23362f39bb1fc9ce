#include "cli/batch/ranks.hpp"

#include <unistd.h>

#include <cstdlib>

namespace bmod::cli {
namespace {

std::size_t number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::strtoul(text, nullptr, 10) : 0;
}

}  // namespace

// SLURM_NTASKS alone tells nothing: the one process that runs a job's script has it too.
std::size_t tasks_launched() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const std::size_t count = number_in_environment(name)) return count;
  }
  const char* step = std::getenv("SLURM_STEP_ID");
  constexpr std::size_t first_special_step = 0xFFFFFFF0;  // such as the shell of `salloc`
  const bool is_in_step = step && number_in_environment("SLURM_STEP_ID") < first_special_step;
  return is_in_step || number_in_environment("SLURM_PROCID") > 0 ? number_in_environment("SLURM_NTASKS") : 0;
}

UsageError tasks_not_joined(std::size_t tasks) {
  return UsageError(Diagnostic{
      fmt::format("this is one of {} tasks that MPI does not join, so each would run the whole batch", tasks),
      "start it with `mpirun` or `srun --mpi=pmix`, of the MPI that bmod was built with; or as one task, with `srun "
      "--ntasks=1`"});
}

void hand_over_if_under_mpi(char** argv) {
  const std::size_t tasks = tasks_launched();
  const bool has_mpi = std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMI_SIZE") || std::getenv("PMIX_RANK");
  if (tasks > 1 && !has_mpi) throw tasks_not_joined(tasks);
  if (tasks == 1 || !has_mpi) return;
  // Where the launcher does not say how many there are, only MPI can. A first task can do without.
  const bool may_be_alone = tasks == 0 && number_in_environment("PMIX_RANK") == 0;
  if (may_be_alone && !std::getenv("PMIX_NAMESPACE")) return;
  const std::filesystem::path partner = std::filesystem::read_symlink("/proc/self/exe").replace_filename("bmod-mpi");
  execv(partner.c_str(), argv);
  if (may_be_alone) return;
  throw UsageError(Diagnostic{fmt::format("a batch of several tasks needs {}, which is not there", partner.string()),
                              "install Open MPI's development files (libopenmpi-dev), and build bmod again"});
}

}  // namespace bmod::cli
