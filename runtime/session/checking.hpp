// Finding all the faults of a script, and not only the first.
#pragma once

#include "lang/ir/name_check.hpp"
#include "runtime/script/context.hpp"

namespace bmod {

struct Errors : Error {
  explicit Errors(std::vector<Diagnostic> all) : Error(all[0]), later(all.begin() + 1, all.end()) {}
  std::vector<Diagnostic> later;
};

// Thrown in place of running a statement. It is no fault, and neither is what follows from it.
struct NotChecked : Error {
  NotChecked() : Error(Diagnostic()) {}
};

struct DefinedName;
DefinedName defined_name(const Binding& binding, const Context& context);

class LoweredScript {
 public:
  LoweredScript(std::span<const Statement> statements, Context& context);

  bool has_faults_in_names() const;  // that running it could meet

  // Runs every statement, in a context that does no inference. A fault that only follows from another is left out.
  // If there is an `attempt`, each is run through it.
  using Attempt = std::function<void(const Statement& statement, const std::function<void()>& run)>;
  std::vector<Diagnostic> faults(const Attempt& attempt = nullptr);

  std::vector<std::shared_ptr<const ir::Routine>> routines;
  std::vector<std::size_t> statements_at_fault;  // one for each of the faults

 private:
  void scan(const ir::Routine& routine, std::size_t number, std::size_t depth);
  Diagnostic diagnostic_of(const ir::NameCheck::Finding& finding) const;

  Context& context_;
  ir::NameCheck check_;
  std::deque<ir::Routine> used_routines_;
  std::set<std::filesystem::path> files_used_;
  std::vector<std::set<std::string>> defined_;  // by each statement
  bool is_open_ = false;                        // a `use` of a computed path may define anything
  std::vector<ir::NameCheck::Finding> findings_;
};

}  // namespace bmod
