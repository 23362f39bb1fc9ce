#include "runtime/infer/sample/mcmc/identified.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod::mcmc {

Convergence assess_fit_to_data(const Part& part, const Points& points) {
  constexpr std::size_t most_rows = 128;
  std::vector<Expr> densities;
  for (const Term& term : part.terms) densities.push_back(term.log_density());
  if (densities.empty()) return {};
  const Expr all = concat(std::move(densities));
  Index rows = consecutive(std::min(all.size(), most_rows));
  for (std::uint32_t& row : rows) row = row * all.size() / rows.size();
  const Expr seen = concat({part.log_prior(), part.log_likelihood(), gather(all, rows)});
  const Points values{
      {Expr::unknown(seen.key(), seen.size())}, points.count, values_at(seen, points), {}, points.chains};
  if (!std::ranges::all_of(values.values, [](double x) { return std::isfinite(x); })) return {};
  return assess({}, values, {});
}

}  // namespace bmod::mcmc
