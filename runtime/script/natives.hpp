// The functions that a script can call without defining them, from all the tables.
#pragma once

#include "runtime/query/inference.hpp"
#include "runtime/script/home.hpp"
#include "stdlib/distributions/distribution.hpp"
#include "stdlib/functions/builtin.hpp"

namespace bmod {

class Frame;
struct Context;

// A function that needs the place of its call, or its arguments as they were written.
struct SpecialForm {
  std::string_view signature, help;
  Value (*call)(const ir::Node& call, Frame& frame);
  std::string_view kind = {};  // its section among the functions; without one, it is listed with the questions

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
  const Native& find(ir::Name name, const ir::NameTable& names) {
    return name < by_name_.size() && by_name_[name] ? *by_name_[name] : look_up(name, names);
  }

 private:
  const Native& look_up(ir::Name name, const ir::NameTable& names);

  std::vector<std::unique_ptr<Native>> by_name_;
};

std::vector<std::string> native_names();

// The error for a name that means nothing here, with what was probably meant.
Error undefined_name(const ir::Node& name, Home& home, Context& context, bool is_called, const Value* local = nullptr);

}  // namespace bmod
