// The shares of a Dirichlet are Gamma variables over their total. So a sum of some, A, is Beta(α_A, Σα − α_A), and
// for another sum B, A / (A + B) is Beta(α_A, α_B).
#include "runtime/infer/reduce/shares.hpp"

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// Each row is up · A + down · B + offset, where up is positive and down negative, and A and B are from one member.
struct ShareSums {
  Expr up, down;
  Expr alpha_up, alpha_down, alpha_total;
};

std::optional<ShareSums> read_share_sums(const Affine& form, std::size_t first_column, const Dist& dirichlet) {
  if (!form.coefficients.known()) return std::nullopt;
  const std::size_t rows = form.offset.size(), width = dirichlet.width;
  std::vector<double> up(rows), down(rows);
  Index members(rows), elements, counts(rows);
  for (std::size_t k = 0; k < form.rows.size(); ++k) {
    const std::size_t row = form.rows[k], element = form.columns[k] - first_column;
    const double coefficient = form.coefficients.value(k);
    double& shared = (coefficient > 0 ? up : down)[row];
    if (element >= dirichlet.size() || coefficient == 0 || (shared != 0 && shared != coefficient)) return std::nullopt;
    if (counts[row]++ > 0 && members[row] != element / width) return std::nullopt;
    shared = coefficient;
    members[row] = element / width;
    elements.push_back(element);
  }
  const Expr declared = dirichlet.parameter("alpha"), alpha = tile(declared, dirichlet.size() / declared.size());
  const auto total_where = [&](const Expr& taken) {
    return scatter_add(taken * gather(alpha, elements), form.rows, rows);
  };
  return ShareSums{Expr(std::move(up)), Expr(std::move(down)), total_where(less(0.0, form.coefficients)),
                   total_where(less(form.coefficients, 0.0)), gather(sum(alpha, dirichlet.count), members)};
}

}  // namespace

std::optional<Law> law_of_share_sums(const Affine& form, std::size_t first_column, const Dist& dirichlet) {
  const std::optional<ShareSums> sums = read_share_sums(form, first_column, dirichlet);
  if (!sums || !not_equal(equal(sums->up, 0), equal(sums->down, 0)).is_all(1)) return std::nullopt;
  const std::size_t rows = form.offset.size();
  if (!less(scatter_add(1.0, form.rows, rows), static_cast<double>(dirichlet.width)).is_all(1)) return std::nullopt;
  const Expr alpha = sums->alpha_up + sums->alpha_down;
  return Law{make_dist(FamilyId::beta, {alpha, sums->alpha_total - alpha}, rows), form.offset, sums->up + sums->down};
}

std::optional<Law> law_of_share_signs(const Affine& form, std::size_t first_column, const Dist& dirichlet) {
  const std::optional<ShareSums> sums = read_share_sums(form, first_column, dirichlet);
  if (!sums || !form.offset.is_all(0) || !both(sums->up, sums->down).is_all(1)) return std::nullopt;
  return Law{make_dist(FamilyId::beta, {sums->alpha_up, sums->alpha_down}, form.offset.size()), sums->down,
             sums->up - sums->down};
}

}  // namespace bmod
