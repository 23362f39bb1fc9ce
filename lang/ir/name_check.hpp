// The faults that can be found without running anything: names that mean nothing, and statements that are out of place.
#pragma once

#include <map>

#include "lang/ir/ir.hpp"

namespace bmod::ir {

class NameCheck {
 public:
  struct Finding {
    std::size_t statement;  // in the order in which they were added
    const Node* name;       // that is not defined; or else
    bool is_called;
    const Step* step;  // a faulty one, or one that defines a name again
    bool matters;      // false in a function that nothing uses
  };

  // `is_given` tells of the names that have a meaning already.
  explicit NameCheck(std::function<bool(Name)> is_given) : is_given_(std::move(is_given)) {}

  // The routines must outlive this. Those of a file that a statement uses take that statement's number.
  void add(const Routine& statement, std::size_t number);
  void add_unread(Name name);  // that a statement with a fault of syntax may have defined

  std::vector<Finding> findings() const;

 private:
  struct Scope {
    const Scope* outer = nullptr;
    std::size_t runs_at = 0;  // in the outer one
    std::map<Name, std::size_t> defined_at;
    std::set<Name> whole;
  };
  struct Use {
    Finding finding;
    const Scope* scope;
    std::size_t at;
    std::optional<Name> function;  // that it is in
  };
  static constexpr std::size_t at_the_end = SIZE_MAX;

  void add(const Routine& statement, std::size_t number, Scope& scope, std::optional<Name> function);
  void add_faults(const Step& step, Use use);
  bool is_defined(const Use& use) const;

  std::function<bool(Name)> is_given_;
  std::deque<Scope> scopes_{1};
  std::vector<Use> uses_;
  std::size_t time_ = 0;
};

}  // namespace bmod::ir
