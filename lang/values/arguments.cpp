#include "lang/values/arguments.hpp"

#include <algorithm>

namespace bmod {
namespace {

struct Parameter {
  std::string_view name;
  bool optional = false;
  bool positional = true;  // false after `...`
};

struct Signature {
  std::string_view callee;
  std::vector<Parameter> parameters;
  bool takes_rest = false;
};

Signature parse_signature(std::string_view text) {
  const std::size_t open = text.find('(');
  Signature signature{text.substr(0, open)};
  std::size_t start = open + 1;
  int depth = 0;
  for (std::size_t i = start; i < text.size() && depth >= 0; ++i) {
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == ')' || text[i] == ']') --depth;
    if (depth > 0 || (depth == 0 && text[i] != ',')) continue;
    const std::string_view item = text.substr(start, i - start);
    const std::size_t equals = item.find('=');
    if (item == "...") {
      signature.takes_rest = true;
    } else if (!item.empty()) {
      signature.parameters.push_back({item.substr(0, equals), equals != std::string_view::npos, !signature.takes_rest});
    }
    start = i + 2;
  }
  return signature;
}

Error unknown_parameter(const Signature& signature, std::string_view text, const Argument& argument) {
  std::vector<std::string> names;
  for (const Parameter& parameter : signature.parameters) names.emplace_back(parameter.name);
  const auto near = nearest_name(argument.name, names);
  return Error("`{}` has no parameter `{}`", signature.callee, argument.name)
      .hint("{}write {}", near ? fmt::format("did you mean `{}`? In full, ", *near) : "", text)
      .at(argument.span);
}

// Converts an argument, and points any error at it.
template <typename Convert>
auto converted(const Bound& bound, std::string_view parameter, Convert convert) {
  const Value& value = bound[parameter];
  try {
    return (value.*convert)(bound.what(parameter));
  } catch (Error& error) {
    throw std::move(error).at(bound.find(parameter)->span);
  }
}

}  // namespace

const Argument* Bound::find(std::string_view parameter) const {
  for (const auto& [name, argument] : slots_) {
    if (name == parameter) return argument;
  }
  return nullptr;
}

const Value& Bound::operator[](std::string_view parameter) const {
  if (const Argument* argument = find(parameter)) return argument->value;
  throw Error("`{}` needs `{}`", callee_, parameter);
}

std::string Bound::what(std::string_view parameter) const {
  // A bare `x` is only the manual's name for it, which the user never wrote.
  const bool is_unnamed = (parameter == "x" || parameter == "e") && (!has(parameter) || find(parameter)->name.empty());
  return is_unnamed ? fmt::format("the argument of `{}`", callee_) : fmt::format("`{}` of `{}`", parameter, callee_);
}

Array Bound::array(std::string_view parameter) const { return converted(*this, parameter, &Value::array); }

Array Bound::numbers(std::string_view parameter) const { return converted(*this, parameter, &Value::numbers); }

double Bound::number(std::string_view parameter, double otherwise) const {
  return has(parameter) ? converted(*this, parameter, &Value::number) : otherwise;
}

std::size_t Bound::count(std::string_view parameter, std::size_t otherwise) const {
  return has(parameter) ? converted(*this, parameter, &Value::count) : otherwise;
}

Axis Bound::axis(std::string_view parameter) const { return converted(*this, parameter, &Value::axis); }

std::string Bound::string(std::string_view parameter, std::string_view otherwise) const {
  return has(parameter) ? converted(*this, parameter, &Value::string) : std::string(otherwise);
}

Arguments::Arguments(std::initializer_list<Value> positional) {
  for (const Value& value : positional) list.push_back({value});
}

Bound Arguments::bind(std::string_view text) const {
  const Signature signature = parse_signature(text);
  const std::vector<Parameter>& parameters = signature.parameters;
  Bound bound;
  bound.callee_ = signature.callee;
  std::size_t next = 0;
  for (const Argument& argument : list) {
    if (!argument.name.empty()) {
      const auto named = std::find_if(parameters.begin(), parameters.end(),
                                      [&](const Parameter& parameter) { return parameter.name == argument.name; });
      if (named == parameters.end()) throw unknown_parameter(signature, text, argument);
      if (bound.has(named->name)) {
        throw Error("`{}` is given `{}` twice", signature.callee, named->name).hint("write {}", text).at(argument.span);
      }
      bound.slots_.emplace_back(named->name, &argument);
      continue;
    }
    while (next < parameters.size() && bound.has(parameters[next].name)) ++next;
    if (next < parameters.size() && parameters[next].positional) {
      bound.slots_.emplace_back(parameters[next].name, &argument);
    } else if (signature.takes_rest) {
      bound.rest_.push_back(&argument);
    } else {
      throw Error("`{}` is given too many arguments", signature.callee).hint("write {}", text).at(argument.span);
    }
  }
  for (const Parameter& parameter : parameters) {
    if (!parameter.optional && !bound.has(parameter.name)) {
      throw Error("`{}` needs `{}`", signature.callee, parameter.name).hint("write {}", text).at(span);
    }
  }
  return bound;
}

}  // namespace bmod
