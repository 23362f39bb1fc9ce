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

std::vector<std::string> update_lines(const Belief& prior, const Belief& data, const Belief& updated) {
  return {fmt::format("sufficient statistics: the data alone say {}, with precision (1 / variance) {}", show(data.mean),
                      show(data.precision)),
          fmt::format("update: precision {} and mean ({} * {} + {} * {}) / {} = {}",
                      show_sum(prior.precision, data.precision), show(prior.precision), show(prior.mean),
                      show(data.precision), show(data.mean), show(updated.precision), show(updated.mean))};
}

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

  conclude(ledger, k, std::move(uses), posterior, log_evidence, [=](std::vector<std::string>& lines, bool) {
    std::ranges::move(update_lines(*prior, data, updated), std::back_inserter(lines));
  });
  return true;
}

}  // namespace bmod::conjugate
