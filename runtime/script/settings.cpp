#include "runtime/script/settings.hpp"

#include <fmt/ranges.h>

#include <array>

#include "runtime/plan/methods.hpp"
#include "runtime/query/questions/asking.hpp"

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
  if (name == "auto") return std::nullopt;
  if (const std::optional<Method> method = find_method(name)) return method;
  std::vector<std::string> names = method_names();
  names.insert(names.begin(), "auto");
  const auto near = name == "nuts" || name == "hmc" || name == "gibbs" ? "mcmc" : nearest_name(name, names);
  throw Error("there is no method \"{}\"", name)
      .hint("{}the methods are {} and {}", near ? fmt::format("did you mean \"{}\"? In all, ", *near) : "",
            fmt::join(names.begin(), names.end() - 1, ", "), names.back());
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
