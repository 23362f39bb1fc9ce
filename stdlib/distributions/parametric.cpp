#include "stdlib/distributions/parametric.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace bmod {
namespace {

constexpr DomainRule finite{0, {}, false, false, "finite"};
constexpr DomainRule anything{0, {}, true, true, "a number"};
constexpr DomainRule logarithm{0, {}, true, false, "below inf"};
constexpr DomainRule positive{0, {0, infinity}, false, false, "positive and finite"};
constexpr DomainRule nonnegative{0, {0, infinity}, true, false, "0 or more, and finite"};
constexpr DomainRule probability{0, {0, 1}, true, true, "between 0 and 1"};
constexpr DomainRule fraction{0, {0, 1}, false, false, "strictly between 0 and 1"};

constexpr DomainRule with_axes(std::size_t axes, DomainRule rule) {
  rule.axes = axes;
  return rule;
}

constexpr std::array rules{
    finite,
    anything,
    logarithm,
    positive,
    nonnegative,
    probability,
    DomainRule{0, {0, 1}, false, true, "above 0 and at most 1"},
    fraction,
    DomainRule{0, {-infinity, infinity, true}, false, false, "a whole number"},
    DomainRule{0, {0, infinity, true}, true, false, "a whole number, 0 or more"},
    DomainRule{0, {0, 1, true}, true, true, "0 or 1"},
    DomainRule{0, {1, infinity, true}, true, false, "a whole number, 1 or more"},
    with_axes(1, finite),
    with_axes(1, positive),
    with_axes(1, nonnegative),
    with_axes(1, nonnegative),
    with_axes(1, logarithm),
    with_axes(1, finite),
    with_axes(1, finite),
    with_axes(1, positive),
    with_axes(1, fraction),
    with_axes(1, finite),
    with_axes(1, anything),
    with_axes(2, finite),
    with_axes(2, finite),
};
static_assert(rules.size() == static_cast<std::size_t>(Domain::cholesky) + 1, "one rule for each domain, in order");

// An open end needs no guard against an unknown, since the formulas give NaN or -inf there.
Expr each_holds(Domain domain, const Expr& x) {
  const DomainRule& rule = rule_of(domain);
  if (x.known()) {
    const auto passes = [&](double value) { return rule.allows(value) || is_missing(value); };
    if (std::ranges::all_of(x.values(), passes)) return 1.0;
    std::vector<double> truths;
    for (const double value : x.values()) truths.push_back(passes(value));
    return Expr(std::move(truths));
  }
  // Rounding can take a sum of chances just past 0 or 1, where a wide prior may put much of its mass.
  const bool is_chance =
      domain == Domain::probability || domain == Domain::positive_probability || domain == Domain::simplex;
  const double below = is_chance && rule.includes_low ? 1e-15 : 0, above = is_chance ? 1e-12 : 0;
  const Expr inside = both(surely_ordered(rule.range.low - below, x), surely_ordered(x, rule.range.high + above));
  return rule.range.whole && !x.range().whole ? both(inside, equal(floor(x), x)) : inside;
}

Expr is_covariance(const Expr& matrix, std::size_t n) {
  const Expr scale = sqrt(outer_rows(abs(diagonal(matrix, n)), n));
  const Expr symmetric = all_in_row(less_equal(abs(matrix - transpose(matrix, n, n)), sum_tolerance * scale), n * n);
  return both(symmetric, all_in_row(less(0, diagonal(cholesky(matrix, n), n)), n));
}

Expr is_cholesky_factor(const Expr& matrix, std::size_t n) {
  for (std::size_t i = 0; i < n * n; ++i) {
    if (i % n > i / n && matrix.value(i) != 0) return 0.0;
  }
  return all_in_row(less(0, diagonal(matrix, n)), n);
}

// A matrix that depends on unknowns is judged by its factorisation in the density, which fails as NaN.
Expr whole_holds(Domain domain, const Expr& x, std::size_t n) {
  // Quadrature watches the sign and the slope of what is compared by size, and here both would be rounding.
  if (domain == Domain::simplex) return equal(map(Op::round, {(row_sums(x, n) - 1) * (0.5 / sum_tolerance)}), 0.0);
  if (domain == Domain::weights) return less(0, row_sums(x, n));
  if (domain == Domain::logits && x.known()) return less(-infinity, reduce(Op::max, x, x.size() / n));
  if (is_interval(domain)) return less(column(x, 2, 0), column(x, 2, 1));
  if (domain == Domain::increasing && n > 1)
    return all_in_row(less_equal(columns(x, n, 0, n - 1), columns(x, n, 1, n - 1)), n - 1);
  if (rule_of(domain).axes < 2 || !x.known()) return 1.0;
  const auto test = domain == Domain::covariance ? is_covariance : is_cholesky_factor;
  return for_each_member(x.size() / (n * n), [&](std::size_t member) { return test(row(x, n * n, member), n); });
}

}  // namespace

bool DomainRule::allows(double x) const {
  return (x > range.low || (includes_low && x == range.low)) &&
         (x < range.high || (includes_high && x == range.high)) && (!range.whole || x == std::floor(x));
}

const DomainRule& rule_of(Domain domain) { return rules[static_cast<std::size_t>(domain)]; }

Expr holds(Domain domain, const Expr& value, std::size_t n) {
  if (value.known() && !value->errors.empty()) return holds(domain, Expr(value->values), n);  // errors stay inside
  const DomainRule& rule = rule_of(domain);
  if (value.size() == 0) return 1.0;
  const Expr each = each_holds(domain, value);
  if (rule.axes == 0) return each;
  return both(all_in_row(each, rule.axes == 1 ? n : n * n), whole_holds(domain, value, n));
}

Expr snapped_to_whole(const Expr& x) {
  if (!x.known() || x.range().whole) return x;
  std::vector<double> values(x.values().begin(), x.values().end());
  for (double& value : values) {
    if (const auto whole = whole_number(value)) value = static_cast<double>(*whole);
  }
  return Expr(std::move(values));
}

std::size_t side_of(std::size_t square) { return std::llround(std::sqrt(static_cast<double>(square))); }

std::span<const double> member_values(const DistArgument& known, std::size_t member) {
  return known.value.values().subspan(known.value.size() == known.width ? 0 : member * known.width, known.width);
}

Expr at_elements(const Dist& dist, const Expr& rows, const Index& elements) {
  if (rows.size() != dist.width) return rows.size() == 1 ? rows : gather(rows, elements);
  Index within = elements;
  for (std::uint32_t& position : within) position %= dist.width;
  return gather(rows, std::move(within));
}

ParametricFamily::ParametricFamily(std::string_view name, std::vector<Parameter> parameters, std::size_t value_axes)
    : name_(name), parameters_(std::move(parameters)), value_axes_(value_axes), key_(key_of(name)) {
  for (const Parameter& parameter : parameters_) key_ = combine(key_, key_of(parameter.name));
}

std::vector<std::string> ParametricFamily::parameter_names() const {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters_) names.emplace_back(parameter.name);
  return names;
}

Expr ParametricFamily::parameter(const Dist& dist, std::string_view name) const {
  const std::size_t k = std::ranges::find(parameters_, name, &Parameter::name) - parameters_.begin();
  return k < std::min(parameters_.size(), dist.args.size()) ? dist.args[k].value : Expr();
}

Shape ParametricFamily::parameter_axes(const Dist& dist, std::string_view name, const Shape& event) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) return {};
  return Shape(found->axes(), event.empty() ? Axis(dist.args[found - parameters_.begin()].width) : event.back());
}

std::optional<Dist> ParametricFamily::reordered(const Dist& dist, const Index& order) const {
  Dist result = dist;
  const std::size_t n = order.size();
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    Expr& value = result.args[k].value;
    for (std::size_t axis = 0, stride = 1; axis < parameters_[k].axes(); ++axis, stride *= n) {
      Index index(value.size());
      for (std::size_t i = 0; i < index.size(); ++i)
        index[i] = i - i / stride % n * stride + order[i / stride % n] * stride;
      value = gather(value, std::move(index));
    }
  }
  return result;
}

Expr ParametricFamily::is_valid(const Dist& dist) const {
  Expr valid = requirement(dist).met;
  for (std::size_t k = 0; k < std::min(parameters_.size(), dist.args.size()); ++k) {
    if (parameters_[k].axes() < 2)
      valid = both(valid, holds(parameters_[k].domain, dist.args[k].value, dist.args[k].width));
  }
  return valid;
}

Expr ParametricFamily::guarded(const Dist& dist, const Expr& x, const Expr& log_density) const {
  // A sum rather than a second select, since the test of the parameters is mostly a single number.
  return where((is_periodic(dist) ? Support() : support(dist)).contains(x, dist.width), log_density) +
         where(is_valid(dist), 0.0);
}

void ParametricFamily::draw_members(const Dist& dist, std::span<double> out,
                                    const std::function<void(std::size_t, std::span<double>)>& draw_member) const {
  const Expr valid = is_valid(dist);
  for (std::size_t member = 0; member < dist.count; ++member) {
    const std::span<double> value = out.subspan(member * dist.width, dist.width);
    if (valid.value(member) == 1) {
      draw_member(member, value);
    } else {
      std::ranges::fill(value, not_a_number);
    }
  }
}

}  // namespace bmod
