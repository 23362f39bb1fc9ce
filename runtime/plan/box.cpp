#include "runtime/plan/box.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/infer/reduce/thresholds.hpp"

namespace bmod {
namespace {

using IntervalOfEach = std::vector<Interval>;

constexpr Interval nowhere{infinity, -infinity};

Interval meet(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

bool holds(Interval interval, double x) { return interval.low <= x && x <= interval.high; }

// Of a test, which must be `yes` to be true and `no` to be false.
Interval by_outcome(bool may_be_true, bool may_be_false, Interval yes, Interval no) {
  return may_be_true && may_be_false ? Interval{} : may_be_true ? yes : may_be_false ? no : nowhere;
}

Interval scaled(Interval x, double factor) {
  return factor > 0 ? Interval{x.low * factor, x.high * factor} : Interval{x.high * factor, x.low * factor};
}

Interval divided(Interval x, double divisor) {
  return divisor > 0 ? Interval{x.low / divisor, x.high / divisor} : Interval{x.high / divisor, x.low / divisor};
}

// Where the argument of a function lies if its value does, unless that is more than one interval.
std::optional<Interval> before(Op op, Interval y, Range argument) {
  const auto through = [&](auto inverse) { return Interval{inverse(y.low), inverse(y.high)}; };
  const auto log_of = [](double x) { return x > 0 ? std::log(x) : -infinity; };
  switch (op) {
    case Op::negate: return scaled(y, -1);
    case Op::exp: return through(log_of);
    case Op::inv_logit: return through([&](double p) { return log_of(p) - log_of(1 - p); });
    case Op::log: return argument.low < 0 ? std::nullopt : std::optional(through([](double x) { return std::exp(x); }));
    case Op::sqrt:
      return argument.low < 0 ? std::nullopt : std::optional(through([](double x) { return x * std::abs(x); }));
    case Op::square: y = through([](double x) { return std::copysign(std::sqrt(std::abs(x)), x); }); [[fallthrough]];
    case Op::abs:
      if (argument.low >= 0) return y;
      return y.low > 0 ? std::nullopt : std::optional(Interval{-y.high, y.high});
    case Op::logical_not: return by_outcome(holds(y, 1), holds(y, 0), {0, 0}, {1, 1});
    case Op::sign: return Interval{y.low > -1 ? 0 : -infinity, y.high < 1 ? 0 : infinity};
    case Op::floor: return Interval{y.low, y.high + 1};
    case Op::ceil: return Interval{y.low - 1, y.high};
    case Op::round: return Interval{y.low - 0.5, y.high + 0.5};
    default: return std::nullopt;
  }
}

// The same where the other argument is the known `k`.
std::optional<Interval> before(Op op, Interval y, double k, bool is_left, const Expr& argument) {
  const bool may_be_true = holds(y, 1), may_be_false = holds(y, 0), is_whole = argument.range().whole;
  if (!is_comparison(op) && !std::isfinite(k)) return std::nullopt;
  switch (op) {
    case Op::add: return Interval{y.low - k, y.high - k};
    case Op::subtract: return is_left ? Interval{y.low + k, y.high + k} : Interval{k - y.high, k - y.low};
    case Op::multiply: return k != 0 ? std::optional(divided(y, k)) : std::nullopt;
    case Op::divide: return is_left && k != 0 ? std::optional(scaled(y, k)) : std::nullopt;
    case Op::less:
    case Op::less_equal: {
      const bool is_tie_below = is_left == (op == Op::less_equal);
      const double last_below = is_tie_below ? std::floor(k) : std::ceil(k) - 1;
      const Interval below{-infinity, is_whole ? last_below : k}, above{is_whole ? last_below + 1 : k, infinity};
      return by_outcome(may_be_true, may_be_false, is_left ? below : above, is_left ? above : below);
    }
    case Op::equal:
    case Op::not_equal: {
      const bool may_match = op == Op::equal ? may_be_true : may_be_false;
      const bool may_differ = op == Op::equal ? may_be_false : may_be_true;
      const Range range = argument.range();
      if (!is_whole || (may_differ && !may_match && range.low < k && k < range.high)) return std::nullopt;
      const Interval others =
          k <= range.low ? Interval{std::floor(k) + 1, infinity} : Interval{-infinity, std::ceil(k) - 1};
      return by_outcome(may_match, may_differ, {k, k}, others);
    }
    default: return std::nullopt;
  }
}

class BoxReader {
 public:
  // Ends are left closed, which is right for what varies continuously. So the steps of a floor or a test may lie only
  // under whole numbers, where an end is exact.
  bool confine(const Expr& e, IntervalOfEach wanted, bool may_step) {
    if (++nodes_read_ > most_nodes || e->holds_nan) return false;
    if (wanted.size() > e.size()) wanted = {std::reduce(wanted.begin(), wanted.end(), Interval{}, meet)};
    if (e.range().whole && !may_step && !e.known()) return false;
    if (e.range().whole) {
      for (Interval& interval : wanted) interval = {std::ceil(interval.low), std::floor(interval.high)};
    }
    switch (e->kind) {
      case Kind::constant:
        for (std::size_t i = 0; i < wanted.size(); ++i) {
          if (!may_step || !holds(wanted[i], e.value(i))) return false;
        }
        return true;
      case Kind::unknown: sides.push_back({e.key(), std::move(wanted)}); return true;
      case Kind::gather: {
        IntervalOfEach whole(e.arg(0).size());
        for (std::size_t i = 0; i < wanted.size(); ++i) whole[(*e->index)[i]] = meet(whole[(*e->index)[i]], wanted[i]);
        return confine(e.arg(0), std::move(whole), may_step);
      }
      case Kind::concat:
        for (auto next = wanted.begin(); const Expr& piece : e->args) {
          const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(piece.size()));
          if (!confine(piece, {first, next}, may_step && e.range().whole)) return false;
        }
        return true;
      case Kind::map: return confine_arguments(e, wanted);
      default: return false;
    }
  }

  std::vector<BoxSide> sides;

 private:
  static constexpr std::size_t most_nodes = 200;

  bool confine_arguments(const Expr& e, const IntervalOfEach& wanted) {
    const auto confine_each = [&](const Expr& argument, const auto& interval_at) {
      IntervalOfEach own;
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const bool is_free = wanted[i].low == -infinity && wanted[i].high == infinity;
        const std::optional<Interval> found = is_free ? Interval{} : interval_at(i);
        if (!found || std::isnan(found->low) || std::isnan(found->high)) return false;
        own.push_back(wanted[i].low > wanted[i].high ? nowhere : *found);
      }
      return confine(argument, std::move(own), e.range().whole);
    };
    if (std::ranges::any_of(e->args, [](const Expr& argument) { return argument->holds_nan; })) return false;
    const Expr& first = e.arg(0);
    if (e->args.size() == 1) {
      if (e.is(Op::logical_not) ? !is_truth(first) : e.range().whole && first.range().whole && !e.is(Op::negate))
        return false;
      return confine_each(first, [&](std::size_t i) { return before(e->op, wanted[i], first.range()); });
    }
    const Expr& second = e.arg(1);
    if (e.is(Op::select) && first.known()) {
      return confine_each(second, [&](std::size_t i) { return first.value(i) != 0 ? wanted[i] : Interval{}; }) &&
             confine_each(e.arg(2), [&](std::size_t i) { return first.value(i) != 0 ? Interval{} : wanted[i]; });
    }
    if (e.is(Op::select)) {
      const auto outcomes = [&](std::size_t i) {
        return by_outcome(holds(wanted[i], second.value(i)), holds(wanted[i], e.arg(2).value(i)), {1, 1}, {0, 0});
      };
      return second.known() && e.arg(2).known() && e.range().whole && is_truth(first) && confine_each(first, outcomes);
    }
    if (e.is(Op::logical_and)) {
      const auto if_true = [&](std::size_t i) { return wanted[i].low > 0 ? std::optional(wanted[i]) : std::nullopt; };
      return is_truth(first) && is_truth(second) && confine_each(first, if_true) && confine_each(second, if_true);
    }
    if (!first.known() && !second.known()) return false;
    const bool is_left = second.known();
    const Expr &argument = is_left ? first : second, &other = is_left ? second : first;
    return confine_each(argument,
                        [&](std::size_t i) { return before(e->op, wanted[i], other.value(i), is_left, argument); });
  }

  std::size_t nodes_read_ = 0;
};

}  // namespace

std::optional<std::vector<BoxSide>> box_of(const Expr& event) {
  BoxReader reader;
  if (!is_truth(event) || !reader.confine(event, IntervalOfEach(event.size(), {1, 1}), true)) return std::nullopt;
  return std::move(reader.sides);
}

}  // namespace bmod
