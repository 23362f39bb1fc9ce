#include "stdlib/distributions/matching.hpp"

#include <algorithm>
#include <array>

namespace bmod {
namespace {

struct Given {
  std::string_view name;
  const Argument* argument;
};

// What other software and textbooks call a parameter, and what it may be called here.
constexpr std::array<std::pair<std::string_view, std::string_view>, 36> synonyms{{
    {"sigma", "sd"},       {"sigma", "scale"},
    {"sigma", "sdlog"},    {"sigma", "cov"},
    {"std", "sd"},         {"scale", "sd"},
    {"sd", "scale"},       {"sd", "sdlog"},
    {"variance", "var"},   {"tau", "precision"},
    {"mu", "mean"},        {"mu", "loc"},
    {"mu", "meanlog"},     {"mu", "rate"},
    {"mean", "loc"},       {"mean", "meanlog"},
    {"loc", "mean"},       {"lambda", "rate"},
    {"lam", "rate"},       {"nu", "df"},
    {"prob", "p"},         {"probs", "p"},
    {"size", "n"},         {"size", "r"},
    {"a", "alpha"},        {"b", "beta"},
    {"alpha", "shape"},    {"beta", "rate"},
    {"beta", "scale"},     {"min", "lower"},
    {"max", "upper"},      {"low", "lower"},
    {"high", "upper"},     {"kappa", "concentration"},
    {"phi", "dispersion"}, {"Sigma", "cov"},
}};

bool has(const Form& form, std::string_view name) {
  return std::ranges::count(form.parameters, name, &Parameter::name) > 0;
}

bool any_has(const Forms& forms, std::string_view name) {
  return std::ranges::any_of(forms, [&](const Form& form) { return has(form, name); });
}

const Argument* find(std::span<const Given> given, std::string_view name) {
  const auto found = std::ranges::find(given, name, &Given::name);
  return found == given.end() ? nullptr : found->argument;
}

// "Normal(mean, sd), Normal(mean, var=) or ..."
std::string ways(std::string_view name, const Forms& forms) {
  std::vector<std::string> calls;
  for (const Form& form : forms) {
    std::string list;
    for (std::size_t k = 0; k < form.parameters.size(); ++k) {
      const Parameter& parameter = form.parameters[k];
      const std::vector<Parameter>& positional = forms[0].parameters;
      const bool by_position =
          k < positional.size() && positional[k].name == parameter.name && !parameter.must_be_named;
      list += fmt::format("{}{}", k > 0 ? ", " : "", parameter.name);
      list += parameter.fallback ? "=" + written(*parameter.fallback) : by_position ? "" : "=";
    }
    calls.push_back(fmt::format("{}({})", name, list));
  }
  return listed(calls, "or");
}

Error no_such_parameter(std::string_view name, const Forms& forms, const Argument& argument) {
  std::vector<std::string> names;
  for (const Form& form : forms) {
    for (const Parameter& parameter : form.parameters) names.emplace_back(parameter.name);
  }
  const auto synonym = std::ranges::find_if(
      synonyms, [&](const auto& pair) { return pair.first == argument.name && any_has(forms, pair.second); });
  const std::optional<std::string> meant =
      synonym != synonyms.end() ? std::string(synonym->second) : nearest_name(argument.name, names);
  return Error("`{}` has no parameter `{}`", name, argument.name)
      .hint("{} {}", meant ? fmt::format("did you mean `{}`? Write", *meant) : "write", ways(name, forms))
      .at(argument.span);
}

// The second form holds the other reading of the position that textbooks disagree on.
Error ambiguous(std::string_view name, const Forms& forms, std::span<const Given> given, const Argument& argument) {
  const auto text = [](const Argument* a) { return a && a->span ? a->span.text() : "..."; };
  const std::string_view first = text(find(given, forms[0].parameters[0].name));
  const std::string_view one = forms[0].parameters[1].name, other = forms[1].parameters[1].name;
  return Error("the second parameter of `{}` must be named, since textbooks disagree on whether it is a {} or a {}",
               name, one, other)
      .hint("write {0}({1}, {2}={4}) or {0}({1}, {3}={4}); one is the reciprocal of the other", name, first, one, other,
            text(&argument))
      .at(argument.span);
}

std::vector<Given> name_arguments(std::string_view name, const Forms& forms, const Arguments& arguments) {
  std::vector<Given> given;
  given.reserve(arguments.list.size());
  const std::vector<Parameter>& positional = forms[0].parameters;
  auto next = positional.begin();
  for (const Argument& argument : arguments.list) {
    std::string_view parameter = argument.name;
    if (parameter.empty()) {
      while (next != positional.end() && find(given, next->name)) ++next;
      if (next == positional.end()) {
        throw Error("`{}` is given too many arguments", name).hint("write {}", ways(name, forms)).at(argument.span);
      }
      if (next->must_be_named) throw ambiguous(name, forms, given, argument);
      parameter = next->name;
    } else if (!any_has(forms, parameter)) {
      throw no_such_parameter(name, forms, argument);
    } else if (find(given, parameter)) {
      throw Error("`{}` is given `{}` twice", name, parameter).hint("write {}", ways(name, forms)).at(argument.span);
    }
    given.push_back({parameter, &argument});
  }
  return given;
}

bool takes_all(const Form& form, std::span<const Given> given) {
  return std::ranges::all_of(given, [&](const Given& one) { return has(form, one.name); });
}

const Parameter* first_lacking(const Form& form, std::span<const Given> given) {
  const auto found =
      std::ranges::find_if(form.parameters, [&](const Parameter& p) { return !p.fallback && !find(given, p.name); });
  return found == form.parameters.end() ? nullptr : &*found;
}

Error fits_no_form(std::string_view name, const Forms& forms, std::span<const Given> given) {
  std::vector<std::string> lacking, names;
  for (const Form& form : forms) {
    if (!takes_all(form, given)) continue;
    const std::string wanted = fmt::format("`{}`", first_lacking(form, given)->name);
    if (std::ranges::count(lacking, wanted) == 0) lacking.push_back(wanted);
  }
  for (const Given& one : given) names.push_back(fmt::format("`{}`", one.name));
  Error error = lacking.empty() ? Error("`{}` cannot take {} together", name, listed(names))
                                : Error("`{}` needs {}", name, listed(lacking, "or"));
  return std::move(error).hint("write {}", ways(name, forms));
}

}  // namespace

Match match_form(std::string_view name, const Forms& forms, const Arguments& arguments) {
  const std::vector<Given> given = name_arguments(name, forms, arguments);
  for (const Form& form : forms) {
    if (!takes_all(form, given) || first_lacking(form, given)) continue;
    Match match{&form};
    match.arguments.reserve(form.parameters.size());
    for (const Parameter& parameter : form.parameters) match.arguments.push_back(find(given, parameter.name));
    return match;
  }
  throw fits_no_form(name, forms, given).at(arguments.span);
}

}  // namespace bmod
