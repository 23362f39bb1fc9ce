#include "runtime/plot/intervals.hpp"

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/plot/sample.hpp"

namespace bmod {
namespace {

// Exact quantiles with no closed form cost a search each, and the eye cannot tell them from those of draws.
Expr quantiles_to_draw(const Posterior& posterior, const Expr& e, std::span<const double> levels, Figure& figure) {
  if (posterior.marginals(e)) return posterior.quantiles(e, levels, Purpose::search);
  const Points points = posterior.sample(e);
  std::vector<double> table;
  for (std::size_t i = 0; i < e.size(); ++i) {
    const Sample sample(column_of(points.values, e.size(), i), points.weights);
    for (const double level : levels) table.push_back(sample.empty() ? not_a_number : sample.quantile(level));
  }
  figure.note_once(fmt::format("Estimated from {} draws.", points.count));
  return Expr(std::move(table));
}

}  // namespace

Intervals intervals_of(const Subject& subject, const Index& elements, std::span<const double> levels, Figure& figure) {
  const Expr e = narrow(subject.values.data, elements);
  std::vector<double> shares{0.5};
  for (const double level : levels) shares.insert(shares.end(), {(1 - level) / 2, (1 + level) / 2});
  const Expr table =
      subject.posterior ? quantiles_to_draw(*subject.posterior, e, shares, figure) : repeat_each(e, shares.size());
  Intervals found{column_of(table.values(), shares.size(), 0)};
  for (std::size_t k = 1; k < shares.size(); ++k)
    (k % 2 == 1 ? found.low : found.high).push_back(column_of(table.values(), shares.size(), k));
  return found;
}

}  // namespace bmod
