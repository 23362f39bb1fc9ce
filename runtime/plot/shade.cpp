// `shade=`: an interval or an event under a density, with its probability.
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/plot/profile.hpp"
#include "runtime/query/questions/asking.hpp"

namespace bmod {
namespace {

Expr event_at(const Expr& event, const Expr& quantity, double value) { return Substitution(quantity, value)(event); }

Shade shade_between(const Subject& subject, double low, double high) {
  const Expr& e = subject.values.data;
  const std::string& name = subject.shown();
  if (std::isinf(low)) return {less_equal(e, high), fmt::format("{} ≤ {:.4g}", name, high)};
  if (std::isinf(high)) return {less_equal(low, e), fmt::format("{} ≥ {:.4g}", name, low)};
  return {both(less_equal(low, e), less_equal(e, high)), fmt::format("{:.4g} ≤ {} ≤ {:.4g}", low, name, high)};
}

Shade central_shade(const Subject& subject, double level) {
  const Expr ends = subject.posterior->quantiles(subject.values.data, std::array{(1 - level) / 2, (1 + level) / 2});
  const double width = ends.value(1) - ends.value(0);
  const auto end = [&](std::size_t k) {
    return digits_that_hold(ends.value(k), std::max(errors_of(ends).value(k), ends.range().whole ? 0 : width / 200),
                            width);
  };
  return {shade_between(subject, ends.value(0), ends.value(1)).event,
          fmt::format("{:g}% interval [{}, {}]", 100 * level, end(0), end(1)), level};
}

}  // namespace

std::optional<Shade> shade_for(const Argument& shade, const Subject& subject) try {
  const Expr& e = subject.values.data;
  const auto* test = shade.value.object<Function>();
  const Array given = (test ? test->call({Value(Array{e})}) : shade.value).numbers("`shade`");
  if (!given.data.known() && given.data.size() == 1 && given.element == Element::boolean) {
    if (!event_at(given.data, e, 1).known()) return std::nullopt;
    return Shade{given.data, test ? applied_name(shade.span.text(), subject.shown()) : std::string(shade.span.text())};
  }
  if (given.data.known() && given.element == Element::number && given.data.size() == 1)
    return central_shade(subject, probability_level(given.data.value(), "`shade`, as a probability,"));
  if (!given.data.known() || given.data.size() != 2)
    throw Error("`shade` takes a probability, an interval or an event")
        .hint("write shade=0.9, shade=[0, 1] or shade={} > 0", subject.name);
  const double low = std::fmax(given.data.value(0), -infinity), high = std::fmin(given.data.value(1), infinity);
  if (low > high) throw Error("`shade` must go from a lower value to a higher");
  return shade_between(subject, low, high);
} catch (Error& error) {
  throw std::move(error).at(shade.span);
}

void add_shade(const Shade& shade, const Subject& subject, Profile& profile) {
  profile.is_shaded = [event = shade.event, e = subject.values.data, is_log = profile.is_log](double x) {
    return event_at(event, e, is_log ? std::pow(10.0, x) : x).is_all(1);
  };
  profile.shade_label = shade.name;
  if (shade.level > 0) return;
  const Expr chance = subject.posterior->mean(shade.event);
  const double value = chance.value(), error = errors_of(chance).value(), nearest_end = std::min(value, 1 - value);
  const bool is_exact = error < 1e-4 * nearest_end || nearest_end == 0;
  const int digits = value > 0.5 && nearest_end > 0 ? std::max(3, 1 - magnitude_of(nearest_end)) : 3;
  profile.shade_label = fmt::format("P({}) = {}", shade.name,
                                    is_exact ? fmt::format("{:.{}g}", value, digits) : with_error(value, error));
}

}  // namespace bmod
