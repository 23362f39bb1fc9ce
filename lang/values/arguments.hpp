// The arguments of a call, and their matching to a signature.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct Argument {
  Value value;
  std::string name;  // empty if given by position
  Span span;         // of the value
};

// Arguments matched to the parameters of a signature.
class Bound {
 public:
  const Argument* find(std::string_view parameter) const;  // null if it was left out
  const Value& operator[](std::string_view parameter) const;
  bool has(std::string_view parameter) const { return find(parameter) != nullptr; }
  std::span<const Argument* const> rest() const { return rest_; }  // those that `...` took
  std::string what(std::string_view parameter) const;              // "`n` of `linspace`", for errors
  std::string_view callee() const { return callee_; }

  // Conversions whose errors name the parameter and point at the argument.
  Array array(std::string_view parameter) const;
  Array numbers(std::string_view parameter) const;
  double number(std::string_view parameter, double otherwise = not_a_number) const;
  std::size_t count(std::string_view parameter, std::size_t otherwise = 0) const;
  Axis axis(std::string_view parameter) const;
  std::string string(std::string_view parameter, std::string_view otherwise = {}) const;

 private:
  friend class Arguments;
  std::string_view callee_;
  std::vector<std::pair<std::string_view, const Argument*>> slots_;
  std::vector<const Argument*> rest_;
};

class Arguments {
 public:
  Arguments() = default;
  Arguments(std::initializer_list<Value> positional);

  // A signature is written as in the manual: "approx(a, b, tolerance=1e-9)", "read(path, sep=)", "concat(a, ...)".
  // A parameter with `=` may be left out, and the callee supplies the default. The result refers to both this and
  // the signature. Too many, too few, repeated and misspelt arguments are errors that show the signature.
  Bound bind(std::string_view signature) const;

  std::vector<Argument> list;
  Span span;  // of the whole call
};

}  // namespace bmod
