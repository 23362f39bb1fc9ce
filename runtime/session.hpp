// The one public door: text in, answers out.
#pragma once

#include <filesystem>

#include "runtime/query/answer.hpp"

namespace bmod {

struct SessionOptions {
  // As on the command line. These win over the script's own `set` and `data`.
  std::vector<std::pair<std::string, std::string>> settings;  // {"seed", "2"}, {"method", "mcmc"}
  std::vector<std::string> data_files;                        // FILE or NAME=FILE
  std::vector<std::string> assignments;                       // NAME=EXPR
  std::size_t threads = 1;
  bool checking_only = false;

  // Called as soon as there is one. Spans stay valid while the session lives.
  std::function<void(const Answer&)> on_answer;
  std::function<void(const Diagnostic&)> on_warning;
};

// A setting or assignment in the options that cannot be used: the caller's fault, and not the script's.
struct UsageError : Error {
  using Error::Error;
};

class Session {
 public:
  explicit Session(SessionOptions options);
  ~Session();

  // Runs statements top to bottom, and throws Error at the first fault, after the answers above it. That holds for a
  // fault of syntax too. Paths in the script are relative to `directory`.
  void run(Source source, const std::filesystem::path& directory);
  // Call after the last `run`. Warns of a data file that filled nothing, and refuses a `--set` that no `data` took.
  void finish();

  // Returns how the draws were found.
  Provenance write_draws(const std::filesystem::path& directory);
  std::uint64_t seed() const;
  std::size_t gradient_evaluations() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod
