#include "runtime/script/settings.hpp"

#include <array>

#include "runtime/query/asking.hpp"

namespace bmod {
namespace {

std::size_t count_between(const Value& value, std::string_view what, std::size_t least, std::size_t most) {
  const std::size_t count = value.count(what);
  if (count < least || count > most)
    throw Error("{} must lie between {} and {}, but it is {}", what, least, most, count);
  return count;
}

double positive(const Value& value, std::string_view what) {
  const double number = value.number(what);
  if (!(number > 0)) throw Error("{} must be positive, but it is {}", what, written(number));
  return number;
}

std::optional<Method> method_named(const std::string& name) {
  std::vector<std::string> names{"auto"};
  if (name == names[0]) return std::nullopt;
  for (auto k = static_cast<int>(Method::conjugate); k <= static_cast<int>(Method::laplace); ++k) {
    const auto method = static_cast<Method>(k);
    if (method != Method::optimization && names.emplace_back(name_of(method)) == name) return method;
  }
  const auto near = name == "nuts" || name == "hmc" || name == "gibbs" ? "mcmc" : nearest_name(name, names);
  throw Error("there is no method \"{}\"", name)
      .hint("{}the methods are auto, conjugate, enumeration, quadrature, simulation, importance, mcmc, smc and laplace",
            near ? fmt::format("did you mean \"{}\"? In all, ", *near) : "");
}

struct Setting {
  std::string_view name;
  void (*apply)(Settings& settings, const Value& value, std::string_view what);
};

using What = std::string_view;
constexpr std::array setting_table{
    Setting{"method", [](Settings& s, const Value& value, What what) { s.method = method_named(value.string(what)); }},
    Setting{"draws",
            [](Settings& s, const Value& value, What what) { s.draws = count_between(value, what, 2, 100'000'000); }},
    Setting{"chains",
            [](Settings& s, const Value& value, What what) { s.chains = count_between(value, what, 1, 1024); }},
    Setting{"warmup",
            [](Settings& s, const Value& value, What what) { s.warmup = count_between(value, what, 0, 10'000'000); }},
    Setting{"seed", [](Settings& s, const Value& value, What what) { s.seed = value.count(what); }},
    Setting{"tolerance", [](Settings& s, const Value& value, What what) { s.tolerance = positive(value, what); }},
    Setting{"time_limit", [](Settings& s, const Value& value, What what) { s.time_limit = positive(value, what); }},
    Setting{"level", [](Settings& s, const Value& value, What what) { s.level = probability_level(value, what); }},
};

}  // namespace

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  for (const Setting& setting : setting_table) names.emplace_back(setting.name);
  return names;
}

void apply_setting(Settings& settings, std::string_view name, const Value& value) {
  for (const Setting& setting : setting_table) {
    if (setting.name == name) return setting.apply(settings, value, fmt::format("`{}`", name));
  }
  const auto near = nearest_name(name, setting_names());
  Error error("there is no setting `{}`", name);
  throw near ? std::move(error).hint("did you mean `{}`?", *near)
             : std::move(error).hint("the settings are {}", listed(setting_names()));
}

}  // namespace bmod
