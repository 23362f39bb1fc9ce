// bmod-mpi: `bmod batch` over the ranks of an MPI job.
#include <mpi.h>

#include <chrono>
#include <thread>

#include "cli/batch/ranks.hpp"

namespace bmod::cli {
namespace {

class MpiRanks : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  }
  ~MpiRanks() override { MPI_Finalize(); }

  std::size_t size() const override { return size_; }
  std::size_t rank() const override { return rank_; }

  std::size_t from_first(std::size_t value) override {
    std::uint64_t shared = value;
    MPI_Bcast(&shared, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    return shared;
  }

  bool all_have(Key checksum) override {
    int is_same = from_first(checksum) == checksum ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_same, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return is_same != 0;
  }

  // A synchronous send, so that lines cannot pile up at the first rank.
  void send_to_first(const std::string& message) override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(message.data(), static_cast<int>(message.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
    wait_until([&](int* is_done) { MPI_Test(&request, is_done, MPI_STATUS_IGNORE); });
  }

  std::string receive(std::size_t rank) override {
    MPI_Status status{};
    wait_until([&](int* has_come) { MPI_Iprobe(static_cast<int>(rank), 0, MPI_COMM_WORLD, has_come, &status); });
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    std::string message(size, '\0');
    MPI_Recv(message.data(), size, MPI_CHAR, static_cast<int>(rank), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

  void abandon(ExitStatus status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  // MPI's own waits spin, and would take a core from the fits.
  template <typename Test>
  static void wait_until(Test test) {
    constexpr int eager_tries = 200;
    int is_done = 0;
    for (int tries = 0; test(&is_done), is_done == 0; tries = std::min(tries + 1, eager_tries)) {
      tries < eager_tries ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  int size_ = 1, rank_ = 0;
};

}  // namespace
}  // namespace bmod::cli

int main(int argc, char** argv) {
  using namespace bmod::cli;
  bmod::Run run;
  const bmod::RunScope scope(run);
  const auto parsed = parse_command(argc, argv);
  const auto* command = std::get_if<Command>(&parsed);
  if (!command || command->action != Command::Action::batch) return wrong_usage;
  MpiRanks ranks;
  return run_batch(*command, ranks);
}
