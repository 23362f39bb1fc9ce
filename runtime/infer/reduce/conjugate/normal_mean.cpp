// μ ~ Normal(m, s),  y ~ Normal(c·μ + d, σ)   ⇒   1/s'² = 1/s² + Σc²/σ²,  m' = s'²·(m/s² + Σc(y − d)/σ²)
#include <algorithm>
#include <cmath>

#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/conjugate/working.hpp"
#include "runtime/infer/reduce/gaussian/residuals.hpp"
#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {
namespace {

// A Normal kernel for each element. Precision 0 is flat.
struct Belief {
  Expr mean = 0.0, precision = 0.0;
};

std::optional<Belief> read_belief(const Dist& prior) {
  if (prior.is(FamilyId::normal)) return Belief{prior.parameter("mean"), 1 / square(prior.parameter("sd"))};
  if (prior.is(FamilyId::half_normal)) return Belief{0.0, 1 / square(prior.parameter("scale"))};
  if (prior.is(FamilyId::truncated)) return read_belief(prior.parts[0]);
  const bool is_flat = prior.traits().is_flat && prior.support().kind == Support::Kind::real;
  return is_flat ? std::optional(Belief()) : std::nullopt;
}

// Observations of single elements: slope · μ[element] + offset has mean 0, and the given sd.
struct Readings {
  std::vector<Expr> precisions, pulls;
  Index elements;

  bool add(const Use& use, const Expr& unknown, AffineReader& reader) {
    if (!has_residuals(use) || use.term.dist.width != 1) return false;
    const Expr sd = use.term.dist.scale();
    const std::optional<SparseAffine> line = sd.known() ? reader.read_sparse(use.term.dist.location()) : std::nullopt;
    if (!line) return false;
    const Sparse& slopes = *line->linear;
    const Index rows = slopes.row_index();
    if (std::ranges::adjacent_find(rows) != rows.end()) return false;
    const Expr slope = scatter_add(slopes.values, rows, slopes.rows()) / sd;
    const std::size_t count = use.term.dist.count;
    const Expr pull = slope * (observed_value(use.term) - line->offset) / sd;
    if (unknown.size() == 1 || slopes.rows() == 1) {
      precisions.push_back(sum(square(slope)) * (static_cast<double>(count) / static_cast<double>(slope.size())));
      pulls.push_back(sum(pull));
      elements.push_back(rows.empty() ? 0 : slopes.columns[0]);
    } else {
      precisions.push_back(gather(square(slope), rows));
      pulls.push_back(gather(pull, rows));
      elements.insert(elements.end(), slopes.columns.begin(), slopes.columns.end());
    }
    return true;
  }

  Belief belief(std::size_t size) const {
    const Expr precision = scatter_add(concat(precisions), elements, size);
    return {select(equal(precision, 0), 0.0, scatter_add(concat(pulls), elements, size) / precision), precision};
  }
};

struct NormalMeanWorking {
  Unknown unknown;
  Belief prior, data, updated;
  Term first;  // of the observations
  bool is_only_term;
  Expr log_evidence;

  void operator()(Sections& out) const {
    using notation::math;
    const bool is_single = unknown.node.size() == 1, is_flat = prior.precision.is_all(0);
    notation::Values values{{"x", out.x}};
    if (is_single) {
      values.insert(values.end(), {{"m", show(prior.mean)},
                                   {"P", show(prior.precision)},
                                   {"a", show(data.mean)},
                                   {"Q", show(data.precision)},
                                   {"R", show(updated.precision)},
                                   {"u", show(updated.mean)}});
    }
    const auto formula = [&](std::string_view text) { return notation::filled(text, values); };
    const auto result = [&](std::string_view name, std::string_view text, const Expr& value) {
      return math(
          notation::equation({std::string(name), is_single ? notation::in_numbers(text, values) : std::string(text),
                              is_single ? show(value) : ""}));
    };
    if (is_single && !is_flat) values.emplace_back("s", show(1 / sqrt(prior.precision)));
    out.prior.push_back(is_flat ? "A flat prior has precision 0."
                                : fmt::format("{}, with {}.",
                                              math(out.density_of("x") + " ∝ " + formula("exp(-P (x - m)^2 / 2)")),
                                              result(is_single ? "precision" : "P", "1 / s^2", prior.precision)));
    out.likelihood.push_back(math(out.density_of("y | x") + " ∝ " + formula("exp(-Q (x - a)^2 / 2)")) + ",");
    if (is_plain())
      values.insert(values.end(),
                    {{"n", show(static_cast<double>(first.dist.count))}, {"σ", show(first.dist.scale())}});
    out.likelihood.push_back(
        fmt::format("where {} is {}, with {}.", math(formula("a")),
                    !is_plain()            ? "the estimate from the data alone"
                    : first.dist.count > 1 ? "the mean of the data"
                                           : "the observation",
                    is_plain() ? result("precision", "n / σ^2", data.precision) : "precision " + math(formula("Q"))));
    out.update = {math(out.density_of("x | y") + " ∝ " + formula("exp(-P (x - m)^2 / 2 - Q (x - a)^2 / 2)")),
                  fmt::format("Completing the square, the precisions add: {}, so {}.",
                              result(is_single ? "precision" : "R", "P + Q", updated.precision),
                              result("sd", "1 / sqrt(R)", 1 / sqrt(updated.precision))),
                  fmt::format("They weigh the two means: {}.", result("mean", "(P m + Q a) / R", updated.mean))};
    if (!is_single) {
      std::ranges::move(element_table(unknown.name, unknown.shape,
                                      {{"m", prior.mean},
                                       {"P", prior.precision},
                                       {"a", data.mean},
                                       {"Q", data.precision},
                                       {"mean", updated.mean},
                                       {"sd", 1 / sqrt(updated.precision)}}),
                        std::back_inserter(out.update));
    }
    out.maximum = {fmt::format("The square is least, and so the likelihood greatest, at {}.", math(formula("x = a")))};
    if (unknown.prior.support().lower.range().high > -infinity || unknown.prior.support().upper.range().low < infinity)
      out.maximum.emplace_back(
          "Where the prior does not allow that, the maximum is at the nearest value that it allows.");
    if (!is_plain() || first.dist.count > 1 || !unknown.prior.is(FamilyId::normal)) return;
    const Expr variance = 1 / prior.precision + 1 / data.precision;
    values.emplace_back("v", show(variance));
    out.evidence = {
        fmt::format("Under the prior the observation is Normal, with mean {} and {}.", math(formula("m")),
                    result("variance", "s^2 + σ^2", variance)),
        math(notation::equation({out.integral(), notation::in_numbers("exp(-(a - m)^2 / (2 v)) / sqrt(2 π v)", values),
                                 notation::from_log(log_evidence.value())}))};
  }

  // The data are one sample whose mean is the unknown itself.
  bool is_plain() const {
    return is_only_term && first.dist.is(FamilyId::normal) && first.dist.location().key() == unknown.node.key() &&
           unknown.node.size() == 1 && first.dist.scale().size() == 1;
  }
};

}  // namespace

bool collapse_normal_mean(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  const std::optional<Belief> prior = read_belief(unknown.prior);
  if (!prior || !ledger.is_alone(k)) return false;
  AffineReader reader({&unknown.node, 1});
  Readings readings;
  std::vector<Use> uses;
  for (const std::size_t id : ledger.uses_of(k)) {
    if (!readings.add(uses.emplace_back(ledger.use(id)), unknown.node, reader)) return false;
  }
  const Belief data = readings.belief(unknown.node.size());
  const Expr precision = prior->precision + data.precision;
  const Belief updated{prior->precision / precision * prior->mean + data.precision / precision * data.mean, precision};
  if (!std::isfinite(sum(updated.mean + log(precision)).value())) return false;

  Dist posterior = make_dist(FamilyId::normal, {updated.mean, 1 / sqrt(precision)}, unknown.node.size());
  const Support support = unknown.prior.support();
  if (!support.lower.is_all(-infinity) || !support.upper.is_all(infinity))
    posterior = make_truncated(posterior, support.lower, support.upper);
  // Bayes' rule gives the evidence at any point. At the mode the squares are centred.
  const Expr mode = min(max(updated.mean, support.lower), support.upper);
  const Substitution at_mode(unknown.node, mode);
  Expr log_evidence = sum(unknown.prior.log_density(mode) - posterior.log_density(mode));
  if (!std::isfinite(log_evidence.value())) return false;
  for (const Use& use : uses) log_evidence = log_evidence + sum(use.term.rewritten(std::cref(at_mode)).log_density());

  NormalMeanWorking working{unknown, *prior, data, updated, uses[0].term, uses.size() == 1, log_evidence};
  conclude(ledger, k, std::move(uses), posterior, log_evidence, std::move(working));
  return true;
}

}  // namespace bmod::conjugate
