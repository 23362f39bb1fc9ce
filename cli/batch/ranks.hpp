// The processes that share a batch. The first writes all the output.
#pragma once

#include <string>

#include "cli/command.hpp"

namespace bmod::cli {

// By itself this is a single process.
class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual std::size_t size() const { return 1; }
  virtual std::size_t rank() const { return 0; }
  virtual std::size_t from_first(std::size_t value) { return value; }  // all call it, and all get the first one's value
  virtual bool all_have(Key /*checksum*/) { return true; }             // all call it
  virtual void send_to_first(const std::string& /*message*/) {}
  virtual std::string receive(std::size_t /*rank*/) { return {}; }
  virtual void abandon(ExitStatus /*status*/) {}  // ends the others too
};

ExitStatus run_batch(const Command& command, Ranks& ranks);

// How many processes the launcher says that it started; 0 if none says.
std::size_t tasks_launched();
UsageError tasks_not_joined(std::size_t tasks);

// Under mpirun, becomes the program that is linked with MPI; a plain run never loads that library.
void hand_over_if_under_mpi(char** argv);

}  // namespace bmod::cli
