// From a closed form to the probability of an interval, or of a value.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/query/solution/steps.hpp"
#include "stdlib/distributions/textbook.hpp"

namespace bmod::solution {
namespace {

// The event low < X ≤ high, or for whole numbers low ≤ X ≤ high. An end that the support makes idle is infinite.
struct Ends {
  double low = -infinity, high = infinity;
};

Ends ends_of(const Window& window, const Support& support) {
  const bool is_whole = support.kind == Support::Kind::integer;
  Ends ends;
  for (const Window::Bound& bound : window.lower) {
    const double at = bound.at.value();
    ends.low = std::max(ends.low, !is_whole ? at : bound.included ? std::ceil(at) : std::floor(at) + 1);
  }
  for (const Window::Bound& bound : window.upper) {
    const double at = bound.at.value();
    ends.high = std::min(ends.high, !is_whole ? at : bound.included ? std::floor(at) : std::ceil(at) - 1);
  }
  if (window.exactly) ends = {window.exactly.value(), window.exactly.value()};
  return ends;
}

class ChanceWriter {
 public:
  ChanceWriter(const Marginal& marginal, std::string event, double answer)
      : dist_(marginal.dist),
        textbook_(textbook_of(dist_)),
        range_(dist_.support().range()),
        x_(notation::symbol(marginal.name)),
        event_(std::move(event)),
        answer_(show(answer)),
        chance_(answer) {}

  Lines of_counts(Ends ends) const {
    constexpr double most_terms = 10;
    const Ends inside{std::max(ends.low, range_.low), std::min(ends.high, range_.high)};
    if (inside.low > inside.high || inside.low != std::floor(inside.low)) return {"It takes no such value."};
    if (inside.low == inside.high) {
      return {mass_formula(), math(notation::equation({event_, at(textbook_.density, inside.low), answer_}))};
    }
    const double count = inside.high - inside.low + 1,
                 others = inside.low - range_.low + (inside.high == range_.high ? 0 : range_.high - inside.high);
    if (!(std::min(count, others) <= most_terms) || others == 0)
      return by_cdf(
          {inside.low == range_.low ? -infinity : inside.low - 1, inside.high == range_.high ? infinity : inside.high});
    std::vector<double> values;
    const auto add = [&](double first, double how_many) {
      for (int k = 0; k < how_many; ++k) values.push_back(first + k);
    };
    count <= others ? add(inside.low, count) : add(range_.low, inside.low - range_.low);
    if (count > others && inside.high < range_.high) add(inside.high + 1, range_.high - inside.high);
    Lines lines{mass_formula(), notation::row(Lines{"k", "probability"})}, terms;
    for (const double k : values) {
      terms.push_back(notation::from_log(dist_.log_density(k).value()));
      lines.push_back(notation::row(Lines{show(k), terms.back()}));
    }
    const std::string total = fmt::format("{}", fmt::join(terms, " + "));
    lines.push_back(math(notation::equation(
        {event_, count <= others ? total : "1 - " + (terms.size() > 1 ? fmt::format("({})", total) : total),
         answer_})));
    return lines;
  }

  Lines by_cdf(Ends ends) const {
    const bool has_low = ends.low >= range_.low && ends.low > -infinity, has_high = ends.high < range_.high;
    if (ends.low >= ends.high || ends.low >= range_.high || ends.high < range_.low) return {"It takes no such value."};
    if (!has_low && !has_high) return {"It takes no other value."};
    Lines lines{fmt::format("Write {} for {}.", math("F(x)"), math(fmt::format("P({} ≤ x)", x_)))};
    if (!textbook_.cdf.empty()) {
      lines[0] = fmt::format(
          "Its distribution function is {}{}.", math(fmt::format("F(x) = {}", textbook_.cdf)),
          dist_.traits().location.empty()
              ? ""
              : fmt::format(", by that of the standard {}", dist_.traits().on_log_scale ? "bell curve" : dist_.name()));
    }
    const auto value = [&](double x) {
      const std::string number = notation::from_log(dist_.log_cdf(x).value());
      if (!textbook_.cdf.empty())
        lines.push_back(math(notation::equation({fmt::format("F({})", show(x)), at(textbook_.cdf, x), number})));
      return number;
    };
    const std::string high = has_high ? value(ends.high) : "1", low = has_low ? value(ends.low) : "";
    const std::string upper = has_high ? fmt::format("F({})", show(ends.high)) : "1";
    // Far out in a tail, six digits of each would cancel.
    const bool cancels = has_low && chance_ < 1e-3 * std::exp(dist_.log_cdf(ends.low).value());
    lines.push_back(math(notation::equation({event_, has_low ? fmt::format("{} - F({})", upper, show(ends.low)) : upper,
                                             has_low && !cancels ? fmt::format("{} - {}", high, low) : "", answer_})));
    return lines;
  }

 private:
  std::string at(std::string_view formula, double x) const {
    notation::Values values = conjugate::parameter_values(dist_);
    values.emplace_back("x", show(x));
    return notation::in_numbers(formula, values);
  }

  std::string mass_formula() const {
    return math(fmt::format("P({} = k) = {}", x_, notation::filled(textbook_.density, {{"x", "k"}})));
  }

  const Dist& dist_;
  Textbook textbook_;
  Range range_;
  std::string x_, event_, answer_;
  double chance_;
};

// A quantity that is compared has no text of its own, unless it is an unknown.
std::optional<std::string> name_among_unknowns(const Model& model, const Expr& e) {
  const bool is_element = e->kind == Kind::gather;
  const auto position = model.position_of(is_element ? e.arg(0) : e);
  if (!position) return std::nullopt;
  return model.unknowns()[*position].element_name(is_element ? e->index->front() : 0);
}

Lines conditional_lines(const Quantity& event, double answer) {
  const Expr given = reduce(Op::min, not_equal(event.viewpoint.given, 0)), joint = both(event.values.data, given);
  const Posterior plain(event.posterior.inference(), joint, {event.viewpoint.basis});
  if (plain.has_sampler() || plain.needs_draws(joint) || plain.needs_draws(given)) return {};
  const double whole = plain.mean(given).value(), part = plain.mean(joint).value();
  if (!(std::abs(part / whole - answer) <= 1e-6 * answer)) return {};
  const std::string_view condition = event.viewpoint.given_span.text();
  return {math(notation::equation({fmt::format("P({} | {})", notation::symbol(event.text), notation::symbol(condition)),
                                   fmt::format("P({}) / P({})", notation::symbol("both"), notation::symbol(condition)),
                                   fmt::format("{} / {}", show(part), show(whole)), show(answer)}))};
}

}  // namespace

Lines chance_lines(const Quantity& event, double answer) {
  if (event.viewpoint.given) return conditional_lines(event, answer);
  Inference& inference = event.posterior.inference();
  const Expr& e = event.values.data;
  const bool is_negated = e.is(Op::logical_not) && name_among_unknowns(inference.model, e.arg(0));
  std::optional<Window> window = is_negated ? Window{.quantity = e.arg(0), .exactly = 0.0}
                                            : read_window(e, [](const Expr& x) { return !x.known(); });
  if (!window && conjuncts(e).size() == 1) window = Window{.quantity = conjuncts(e)[0], .exactly = 1.0};
  if (!window || !window->side.is_all(1)) return {};
  const std::optional<std::string> name = name_among_unknowns(inference.model, window->quantity);
  const auto marginal = marginal_of({inference, {window->quantity}, name.value_or("X"), event.viewpoint});
  if (!marginal) return {};

  Lines lines = marginal->lines;
  if (!name) {
    lines.insert(lines.begin(), fmt::format("Let {} be {}.", math("X"),
                                            window->quantity.is(Op::subtract) ? "the difference that is compared"
                                                                              : "the quantity that is compared"));
  }
  const Support support = marginal->dist.support();
  const std::string asked = fmt::format("P({})", notation::symbol(event.text));
  const ChanceWriter writer(*marginal, asked, answer);
  const Ends ends = ends_of(*window, support);
  if (support.kind == Support::Kind::integer && !textbook_of(marginal->dist).density.empty()) {
    append(lines, writer.of_counts(ends));
  } else if (support.kind == Support::Kind::real && !window->exactly) {
    append(lines, writer.by_cdf(ends));
  } else {
    lines.push_back(math(notation::equation({asked, show(answer)})));
  }
  return lines;
}

}  // namespace bmod::solution
