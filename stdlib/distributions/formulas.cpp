#include "stdlib/distributions/formulas.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace bmod {
namespace {

bool is_consecutive(std::span<const double> values) {
  const auto breaks_run = [](double a, double b) { return b != a + 1; };
  return values[0] == apply(Op::floor, values[0]) && std::ranges::adjacent_find(values, breaks_run) == values.end();
}

}  // namespace

Expr log_difference(const Expr& a, const Expr& b) { return select(less_equal(a, b), -infinity, a + log1mexp(b - a)); }

Expr over(const Expr& x, const Expr& scale) {
  if (x.known() && scale.known()) return x / scale;
  if (repeats_a_shorter_array(scale)) return x * gather(1 / scale.arg(0), scale->index);
  return scale.known() || scale.size() < x.size() ? x * (1 / scale) : x / scale;
}

Expr clamp(const Expr& x, const Expr& lower, const Expr& upper) {
  const Expr raised = lower.range().high <= x.range().low && lower.size() <= x.size() ? x : max(x, lower);
  return raised.range().high <= upper.range().low && upper.size() <= raised.size() ? raised : min(raised, upper);
}

Expr log_rising_counts(const Expr& a, const Expr& counts) {
  if (!counts.known() || a.known() || a.size() != 1) return log_rising(a, counts);
  std::unordered_map<Key, std::uint32_t> positions;
  std::vector<double> distinct;
  Index index;
  for (const double count : counts.values()) {
    const auto [place, is_new] = positions.try_emplace(std::bit_cast<Key>(count), distinct.size());
    if (is_new) distinct.push_back(count);
    index.push_back(place->second);
  }
  return gather(log_rising(a, Expr(std::move(distinct))), std::move(index));
}

Expr where_positive(const Expr& x, const Expr& log_density) {
  return x.known() ? where(less(0, x), log_density) : log_density;
}

Expr Chance::parameter(std::string_view name) const {
  if (name != "logit") return name == "p" ? p : Expr();
  return logit ? logit : log(p / q);
}

// With one softplus, the two terms cancel to noise far out on the side of a count of 0. So each row faces the other
// way.
Expr Chance::log_weight(const Expr& successes, const Expr& failures) const {
  if (!logit) return times_or_zero(successes, log_of(p)) + times_or_zero(failures, log_complement(p));
  const bool may_never_fail = failures.range().low <= 0 && (failures.known() || failures.range().whole);
  if (logit.known() || (may_never_fail && (!failures.known() || logit->kind == Kind::gather)))
    return 0 - times_or_zero(successes, softplus(-logit)) - times_or_zero(failures, softplus(logit));
  const Expr faces = may_never_fail ? select(less(0, failures), 1.0, -1.0) : 1.0;
  return times_or_zero(select(less(0, faces), successes, 0.0), logit) -
         (successes + failures) * softplus(faces * logit);
}

// A binary search in elementwise steps, so that each element of the result depends on its own x alone.
Expr count_up_to(std::vector<double> increasing, const Expr& x) {
  const std::size_t padded = std::bit_ceil(increasing.size() + 1);
  increasing.resize(padded, not_a_number);
  const Expr table(std::move(increasing));
  Expr count = 0.0;
  for (std::size_t half = padded / 2; half > 0; half /= 2) {
    const auto step = static_cast<double>(half);
    count = count + step * less_equal(pick(table, count + (step - 1)), x);
  }
  return count;
}

Lookup look_up(std::span<const double> values, const Expr& x) {
  const auto last = static_cast<double>(values.size() - 1);
  if (is_consecutive(values)) {
    const Expr position = x - values[0];
    const Expr whole = x.range().whole ? Expr(1.0) : equal(floor(x), x);
    const Expr found = both(whole, both(surely_ordered(0, position), surely_ordered(position, last)));
    return {select(found, position, 0), found};
  }
  Index order = consecutive(values.size());
  std::ranges::sort(order, {}, [&](std::uint32_t k) { return values[k]; });
  std::vector<double> sorted;
  for (const std::uint32_t k : order) sorted.push_back(values[k]);
  const Expr rank = max(count_up_to(sorted, x) - 1, 0);
  return {pick(Expr(std::vector<double>(order.begin(), order.end())), rank), equal(pick(Expr(sorted), rank), x)};
}

}  // namespace bmod
