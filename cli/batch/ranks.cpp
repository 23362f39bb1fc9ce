#include "cli/batch/ranks.hpp"

#include <unistd.h>

#include <cstdlib>

namespace bmod::cli {

void hand_over_if_under_mpi(char** argv) {
  const char* size =
      std::getenv("OMPI_COMM_WORLD_SIZE") ? std::getenv("OMPI_COMM_WORLD_SIZE") : std::getenv("PMI_SIZE");
  if (size ? std::string_view(size) == "1" : !std::getenv("PMIX_RANK")) return;
  const std::filesystem::path partner = std::filesystem::read_symlink("/proc/self/exe").replace_filename("bmod-mpi");
  execv(partner.c_str(), argv);
  throw UsageError(Diagnostic{fmt::format("a batch under mpirun needs {}, which is not there", partner.string()),
                              "install Open MPI's development files (libopenmpi-dev), and build bmod again"});
}

}  // namespace bmod::cli
