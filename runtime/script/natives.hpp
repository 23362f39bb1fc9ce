// The functions that a script can call without defining them, from all the tables.
#pragma once

#include "runtime/query/inference.hpp"
#include "runtime/script/scope.hpp"
#include "stdlib/distributions/distribution.hpp"
#include "stdlib/functions/builtin.hpp"

namespace bmod {

// A function that needs the scope of its call, or its arguments as they were written.
struct SpecialForm {
  std::string_view signature, help;
  Value (*call)(const Expression& call, Scope& scope);

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
};

std::span<const SpecialForm> form_table();

// At most one is set.
struct Native {
  const Builtin* builtin = nullptr;
  const DistributionEntry* distribution = nullptr;
  const Question* question = nullptr;
  const SpecialForm* form = nullptr;

  explicit operator bool() const { return builtin || distribution || question || form; }
};

class Natives {
 public:
  Native find(Symbol name);

 private:
  std::vector<std::optional<Native>> by_id_;
};

std::vector<std::string> native_names();

// The error for a name that means nothing here, with what was probably meant.
Error undefined_name(Symbol name, Scope& scope, bool is_called);

}  // namespace bmod
