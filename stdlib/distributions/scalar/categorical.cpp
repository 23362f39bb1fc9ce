// One of a list of values. The arguments of the Dist are the chances and then the values, which all members share.
#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "lang/graph/fractions.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/search.hpp"
#include "stdlib/distributions/reading.hpp"

namespace bmod {
namespace {

// A known x that differs from a listed value by rounding, as 0.3 does from 3 * 0.1, is that value.
Expr tied_to(const Expr& list, const Expr& x) {
  if (!x.known() || list.range().whole) return x;
  std::vector<double> sorted = list->values, tied = x->values;
  std::ranges::sort(sorted);
  for (double& value : tied) {
    const double slack = slack_of(value);
    const auto near = std::ranges::lower_bound(sorted, value - slack);
    if (near != sorted.end() && *near <= value + slack && !std::ranges::binary_search(sorted, value)) value = *near;
  }
  return Expr(std::move(tied), x->errors);
}

// No uniform draw is fine enough to meet a chance below e^-45.
std::size_t draw_by_logits(Rng& rng, std::span<const double> logits, std::span<double> weights) {
  const double top = std::ranges::max(logits);
  std::ranges::transform(logits, weights.begin(), [&](double x) { return x > top - 45 ? std::exp(x - top) : 0; });
  return draw_position(rng, weights);
}

class Listed final : public ParametricFamily {
 public:
  Listed(FamilyId id, Parameter chances)
      : ParametricFamily(id == FamilyId::choice ? "Choice" : "Categorical", {chances}),
        id_(id),
        by_logits_(chances.domain == Domain::logits) {}

  Traits traits() const override { return {id_}; }

  std::vector<std::string> parameter_names() const override {
    return id_ == FamilyId::choice ? std::vector<std::string>{"values", "p"} : std::vector<std::string>{"p"};
  }

  Expr parameter(const Dist& dist, std::string_view name) const override {
    return name == "p" ? chances(dist) : name == "values" ? values(dist) : ParametricFamily::parameter(dist, name);
  }

  Shape parameter_axes(const Dist& dist, std::string_view /*name*/, const Shape& /*event*/) const override {
    return {Axis(outcomes(dist))};
  }

  Support support(const Dist& dist) const override {
    const Expr list = values(dist);
    return {Support::Kind::listed, list.range().low, list.range().high, {list.values().begin(), list.values().end()}};
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const std::size_t k = outcomes(dist);
    const Expr list = values(dist), &given = dist.args[0].value;
    const auto [position, found] = look_up(list.values(), list.range().whole ? snapped_to_whole(x) : tied_to(list, x));
    const bool logs_first = given.known() || given.size() <= position.size();
    const Expr log_mass = by_logits_   ? in_row(given, k, position) - logsumexp(given, given.size() / k)
                          : logs_first ? in_row(log_of(given), k, position)
                                       : log_of(in_row(given, k, position));
    return where(found, log_mass) + where(is_valid(dist), 0.0);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const Expr list = values(dist);
    if (by_logits_ && dist.count > 1 && dist.args[0].value.size() != outcomes(dist)) {
      std::vector<double> weights(outcomes(dist));
      return draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
        x[0] = list.value(draw_by_logits(rng, member_values(dist.args[0], i), weights));
      });
    }
    const DistArgument p{chances(dist), outcomes(dist)};
    if (p.value.size() != p.width || dist.count == 1) {
      return draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
        x[0] = list.value(draw_position(rng, member_values(p, i)));
      });
    }
    const Expr cumulative = cumsum(p.value);
    const std::span<const double> steps = cumulative.values();
    draw_members(dist, out, [&](std::size_t, std::span<double> x) {
      x[0] = list.value(std::ranges::lower_bound(steps, rng.uniform() * steps.back()) - steps.begin());
    });
  }

  Expr log_cdf(const Dist& dist, const Expr& x) const override { return log_tail(dist, x, Tail::lower); }
  Expr log_sf(const Dist& dist, const Expr& x) const override { return log_tail(dist, x, Tail::upper); }

  // Each step of a search would sum a long list again.
  Expr quantile(const Dist& dist, const Expr& q) const override {
    constexpr std::size_t long_list = 1000;
    const Expr list = values(dist);
    const bool is_one_long_list = list.size() > long_list && dist.args[0].value.size() == list.size();
    if (!is_one_long_list || !dist.known() || !both(less(0, q), less(q, 1 - 1e-11)).is_all(1) ||
        !std::ranges::is_sorted(list.values()))
      return search_quantile(dist, q);
    const Expr steps = cumsum(chances(dist));
    const Expr below = count_up_to(steps->values, q * (1 - 1e-12) * steps.values().back());
    return broadcast(pick(list, below), std::max(dist.count, q.size()));
  }

  Expr mean(const Dist& dist) const override { return expectation(dist, values_throughout(dist)); }

  Expr variance(const Dist& dist) const override {
    return expectation(dist, square(values_throughout(dist) - along_rows(mean(dist), outcomes(dist))));
  }

  Expr mode(const Dist& dist) const override {
    if (!dist.known()) return {};
    const Expr list = values(dist);
    std::vector<double> best(dist.count);
    for (std::size_t i = 0; i < dist.count; ++i) {
      const std::span<const double> given = member_values(dist.args[0], i);
      best[i] = list.value(std::ranges::max_element(given) - given.begin());
    }
    return Expr(std::move(best));
  }

 private:
  static std::size_t outcomes(const Dist& dist) { return dist.args[0].width; }

  static Expr values(const Dist& dist) {
    if (dist.args.size() > 1) return dist.args[1].value;
    std::vector<double> positions(outcomes(dist));
    std::iota(positions.begin(), positions.end(), 1.0);
    return Expr(std::move(positions));
  }

  static Expr values_throughout(const Dist& dist) {
    return tile(values(dist), dist.args[0].value.size() / outcomes(dist));
  }

  Expr chances(const Dist& dist) const {
    const Expr& given = dist.args[0].value;
    const std::size_t k = outcomes(dist);
    return by_logits_ ? exp(given - along_rows(logsumexp(given, given.size() / k), k)) : given;
  }

  Expr expectation(const Dist& dist, const Expr& each) const {
    return row_sums(times_or_zero(chances(dist), each), outcomes(dist));
  }

  // The upper tail is summed from the top, so that a small one keeps its digits.
  Expr log_tail(const Dist& dist, const Expr& x, Tail tail) const {
    const std::size_t k = outcomes(dist);
    const Expr list = values(dist), p = chances(dist);
    Index order = consecutive(k), arranged(p.size());
    std::ranges::sort(order, {}, [&](std::uint32_t i) { return list.value(i); });
    const Expr sorted = gather(list, order),
               up_to = count_up_to({sorted.values().begin(), sorted.values().end()}, tied_to(list, x));
    if (tail == Tail::upper) std::ranges::reverse(order);
    for (std::size_t i = 0; i < arranged.size(); ++i) arranged[i] = i - i % k + order[i % k];
    const Expr terms = tail == Tail::lower ? up_to : static_cast<double>(k) - up_to;
    const Expr total = in_row(cumsum(gather(p, std::move(arranged)), p.size() / k), k, max(terms - 1, 0));
    return where(less(0, terms), select(equal(terms, static_cast<double>(k)), 0, min(log(total), 0)));
  }

  FamilyId id_;
  bool by_logits_;
};

const std::shared_ptr<const Listed>& choice_family(bool by_logits) {
  static const auto plain = std::make_shared<const Listed>(FamilyId::choice, Parameter{"p", Domain::simplex});
  static const auto logits = std::make_shared<const Listed>(FamilyId::choice, Parameter{"logits", Domain::logits});
  return by_logits ? logits : plain;
}

DistArgument chances_in(const Reading& reading) {
  const std::size_t k = reading.axis.length();
  const Expr& given = reading.args.back().value;
  switch (reading.form->parameters.back().domain) {
    case Domain::weights: return {given / along_rows(row_sums(given, k), k), k};
    case Domain::outcomes: return {broadcast(1 / static_cast<double>(k), k), k};
    default: return {given, k};
  }
}

// A value that is listed twice has the sum of its chances.
std::vector<DistArgument> without_repeats(const DistArgument& chances, std::span<const double> values) {
  std::unordered_map<double, std::uint32_t> positions;
  std::vector<double> distinct;
  Index merged;
  for (const double value : values) {
    if (is_missing(value)) throw Error("`values` of `Choice` has a missing value");
    const auto [place, is_new] = positions.try_emplace(value, distinct.size());
    if (is_new) distinct.push_back(value);
    merged.push_back(place->second);
  }
  const std::size_t k = distinct.size(), rows = chances.value.size() / chances.width;
  Index index(chances.value.size());
  for (std::size_t i = 0; i < index.size(); ++i) index[i] = i / chances.width * k + merged[i % chances.width];
  return {{scatter_add(chances.value, std::move(index), rows * k), k}, {Expr(std::move(distinct)), k}};
}

}  // namespace

Forms categorical_forms() {
  const auto family = std::make_shared<const Listed>(FamilyId::categorical, Parameter{"p", Domain::simplex});
  return {family,
          {{{"weights", Domain::weights}}, family, nullptr},
          std::make_shared<const Listed>(FamilyId::categorical, Parameter{"logits", Domain::logits})};
}

Forms choice_forms() {
  const Parameter values{"values", Domain::outcomes};
  const auto& family = choice_family(false);
  return {{{values, {"p", Domain::simplex}}, family, nullptr},
          {{values, {"weights", Domain::weights}}, family, nullptr},
          {{values}, family, nullptr}};
}

Value call_categorical(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Reading reading = read_parameters("Categorical", kept_forms<categorical_forms>(), arguments);
  const Dist dist{reading.form->family,
                  {chances_in(reading), {Expr(reading.axis.labels()), reading.axis.length()}},
                  {},
                  size_of(reading.members)};
  return std::make_shared<Distribution>(dist, reading.members, Shape(), reading.axis.element(), rng);
}

Value call_choice(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Reading reading = read_parameters("Choice", kept_forms<choice_forms>(), arguments);
  const auto& [values, k] = reading.args[0];
  const std::size_t count = size_of(reading.members);
  Dist dist;
  if (values.known() && values.size() == k) {
    dist = {reading.form->family, without_repeats(chances_in(reading), values.values()), {}, count};
  } else {
    std::vector<Dist> points;
    for (std::size_t j = 0; j < k; ++j) points.push_back(make_point_mass(column(values, k, j)));
    dist = make_mixture(chances_in(reading), std::move(points), count);
  }
  return std::make_shared<Distribution>(std::move(dist), reading.members, Shape(), reading.element, rng);
}

Dist make_choice(std::vector<double> values, const Expr& logits, std::size_t count) {
  const std::size_t k = values.size();
  return {choice_family(true), {{logits, k}, {Expr(std::move(values)), k}}, {}, count};
}

}  // namespace bmod
