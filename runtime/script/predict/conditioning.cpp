#include "runtime/script/predict/conditioning.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod {
namespace {

// Whether two formulas agree at an arbitrary value of their unknowns, relative to their largest number.
bool agree(const Expr& a, const Expr& b, double tolerance) {
  const Expr gap = reduce(Op::max, abs(a - b)) / reduce(Op::max, max(abs(b), 1e-300));
  Substitution point;
  for (const Expr& unknown : unknowns_in(gap)) {
    const Range range = unknown.range();
    const double width = std::min(range.high - range.low, 1.0), low = std::clamp(0.0, range.low, range.high - width);
    std::vector<double> values;
    for (std::size_t k = 0; k < unknown.size(); ++k)
      values.push_back(low + width * (0.5 + static_cast<double>(combine(unknown.key(), k) % 1009) / 2500));
    point.set(unknown, range.whole ? ceil(Expr(std::move(values))) : Expr(std::move(values)));
  }
  return point(gap).value() <= tolerance;
}

}  // namespace

Error cannot_condition(std::string_view name) {
  return Error("the new values of `{}` would have to be conditioned on the old, which is not possible here", name)
      .hint(
          "`predict` conditions one `MvNormal` whose covariance follows the new inputs, and is as fitted on the old. "
          "Otherwise declare it at both together, as in rbf_kernel(concat(x, x_new), a, l), and observe the old part");
}

Key Conditioning::process() const {
  Key key = 0;
  for (const auto& [fitted, joint] : joint_) key += fitted;
  return key;
}

const Expr& Conditioning::noted(Key key, std::string_view name) {
  is_wanted = true;
  if (!joint_.contains(key)) throw cannot_condition(name);
  return joint_.at(key);
}

Dist Conditioning::distribution(const Dist& now, const Dist& fitted, const Expr& fitted_values, std::string_view name) {
  const std::size_t n = fitted.width, m = now.width, count = now.count;
  if (!now.is(FamilyId::mv_normal) || !fitted.is(FamilyId::mv_normal) || count != fitted.count ||
      fitted_values.size() != fitted.size() || now.args[1].value.size() != m * m)
    throw cannot_condition(name);
  if (is_joint_run) return joint_[fitted.key()] = now.parameter("cov"), now;
  const Expr joint = noted(fitted.key(), name), before = fitted.parameter("cov");
  if (joint.size() != (n + m) * (n + m) || before.size() != n * n) throw cannot_condition(name);
  const Index old = consecutive(n), added = consecutive(m, n);
  const Expr own = submatrix(joint, n + m, added, added);
  constexpr double tolerance = 1e-8;  // a kernel may have its nugget in only one of the runs
  if (!agree(submatrix(joint, n + m, old, old), before, tolerance) || !agree(own, now.parameter("cov"), tolerance))
    throw cannot_condition(name);

  const Expr factor = cholesky(before, n), half = trisolve(factor, submatrix(joint, n + m, old, added), n);
  const Expr deviations = fitted_values - every_row(fitted.location(), n, count);
  const Expr shifts = matmul(trisolve(factor, half, n, true), deviations, {m, n, count, true, true});
  const Expr mean = every_row(now.location(), m, count) + transpose(shifts, m, count);
  return make_dist(FamilyId::mv_normal, {{mean, m}, {own - matmul(half, half, {m, n, m, true}), m * m}}, count, m);
}

// The joint run has the fitted unknowns in its first rows, so it has conditioned on them if those rows are as fitted.
Array Conditioning::product(const Value& now, const Value& fitted, std::string_view name) {
  const Array *rows = now.boxed_array(), *before = fitted.boxed_array();
  if (!rows || !before || rows->shape.size() != 1) throw cannot_condition(name);
  const Key key = combine(before->data.key(), key_of(name));
  if (is_joint_run) return joint_[key] = rows->data, *rows;
  const Expr joint = noted(key, name);
  const std::size_t n = before->data.size(), m = rows->data.size();
  constexpr double tolerance = 1e-4;  // the factor of a nearly singular matrix has few digits
  if (joint.size() != n + m || !agree(slice(joint, 0, n), before->data, tolerance)) throw cannot_condition(name);
  return {slice(joint, n, m), rows->shape, rows->element};
}

}  // namespace bmod
