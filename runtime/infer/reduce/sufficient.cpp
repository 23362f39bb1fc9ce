#include "runtime/infer/reduce/sufficient.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

bool repeats_one_normal(const Part& part, const Term& term) {
  constexpr std::size_t least_rows = 32;
  if (term.kind != Term::Kind::observation || !term.dist.is(FamilyId::mv_normal)) return false;
  const std::size_t width = term.dist.width;
  const Expr &mean = term.dist.args[0].value, &matrix = term.dist.args[1].value;
  if (term.dist.count < std::max(least_rows, 4 * width) || !term.value.known() || !term.value->errors.empty() ||
      mean.size() != width || matrix.size() != width * width || matrix.known())
    return false;
  // A Wishart's conjugate rule reads the rows.
  return std::ranges::none_of(unknowns_in(matrix), [&](const Expr& node) {
    return part.find(node)->prior.support().kind == Support::Kind::covariance;
  });
}

// The rows are turned so that one holds the mean, a few hold the scatter, and the rest are 0.
std::optional<std::array<Term, 2>> turned(const Term& term) {
  const std::size_t count = term.dist.count, width = term.dist.width;
  const auto rows = static_cast<double>(count);
  const Expr centre = sum(transpose(term.value, count, width), width) / rows;
  const Expr deviations = term.value - tile(centre, count);
  const Expr root = cholesky(matmul(deviations, deviations, {width, count, width, true, false}), width);
  // Squares lose half the digits of columns that are nearly dependent.
  const Expr own_shares = square(diagonal(root, width)) / sum(square(root), width);
  if (!less(1e-6, own_shares).is_all(1)) return std::nullopt;

  const auto about = [&](const Expr& mean, std::size_t members) {
    Dist dist = term.dist;
    dist.args[0].value = mean;
    dist.count = members;
    return dist;
  };
  const Expr zero = broadcast(0.0, width);
  const Expr scatter = sum(about(zero, width).log_density(transpose(root, width, width))) +
                       static_cast<double>(count - width - 1) * about(zero, 1).log_density(zero);
  return std::array{Term{Term::Kind::observation, std::sqrt(rows) * centre,
                         about(std::sqrt(rows) * term.dist.args[0].value, 1), term.name, term.span, term.scope},
                    Term{Term::Kind::factor, scatter, {}, term.name, term.span, term.scope}};
}

}  // namespace

std::optional<Reduction> with_rows_summarised(const Part& part) {
  if (std::ranges::none_of(part.terms, [&](const Term& term) { return repeats_one_normal(part, term); }))
    return std::nullopt;
  Reduction reduction{{part.unknowns}};
  for (const Term& term : part.terms) {
    const auto summary = repeats_one_normal(part, term) ? turned(term) : std::nullopt;
    if (!summary) {
      reduction.rest.terms.push_back(term);
      continue;
    }
    std::ranges::copy(*summary, std::back_inserter(reduction.rest.terms));
    reduction.working.emplace_back([name = term.name, count = term.dist.count] {
      return std::vector{fmt::format(
          "the {} rows of `{}` count only by their scatter and their mean, which is one observation", count, name)};
    });
  }
  return reduction;
}

}  // namespace bmod
