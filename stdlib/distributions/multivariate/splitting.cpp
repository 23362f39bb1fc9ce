#include "stdlib/distributions/multivariate/splitting.hpp"

#include "lang/graph/math.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

SplitVector split_ellipse(const Dist& member, const Index& seen, const Expr& values, const Index& gaps) {
  const bool is_normal = member.is(FamilyId::mv_normal);
  const Expr mean = broadcast(member.parameter(is_normal ? "mean" : "loc"), member.width),
             spread = member.parameter(is_normal ? "cov" : "scale"), df = is_normal ? Expr() : member.parameter("df");
  const auto block = [&](const Index& rows, const Index& columns) {
    Index cells;
    for (const std::size_t row : rows) {
      for (const std::size_t column : columns) cells.push_back(row * member.width + column);
    }
    return gather(spread, std::move(cells));
  };
  const auto alike = [&](const Expr& own_df, const Expr& centre, const Expr& own_spread) {
    std::vector<DistArgument> args{{centre, centre.size()}, {own_spread, own_spread.size()}};
    if (own_df) args.insert(args.begin(), {own_df});
    return make_dist(member.traits().id, std::move(args), 1, centre.size());
  };
  const std::size_t n = seen.size(), m = gaps.size();
  const Expr factor = cholesky(block(seen, seen), n), cross = trisolve(factor, block(seen, gaps), n);
  const Expr whitened = trisolve(factor, values - gather(mean, seen), n);
  const Expr shift = matmul(cross, whitened, {.rows = m, .inner = n, .columns = 1, .transpose_left = true});
  const Expr left =
      block(gaps, gaps) - matmul(cross, cross, {.rows = m, .inner = n, .columns = m, .transpose_left = true});
  const Expr wider = is_normal ? Expr() : df + static_cast<double>(n);
  return {alike(df, gather(mean, seen), block(seen, seen)),
          alike(wider, gather(mean, gaps) + shift, is_normal ? left : left * (df + sum(square(whitened))) / wider)};
}

}  // namespace

std::optional<SplitVector> split_vector(const Dist& member, const Index& seen, const Expr& values, const Index& gaps) {
  if (member.is(FamilyId::mv_normal) || member.is(FamilyId::mv_student_t))
    return split_ellipse(member, seen, values, gaps);
  if (!member.is(FamilyId::mixture)) return std::nullopt;
  std::vector<Dist> marginals, conditionals;
  std::vector<Expr> logs;
  for (const Dist& part : member.parts) {
    std::optional<SplitVector> own = split_vector(part, seen, values, gaps);
    if (!own) return std::nullopt;
    logs.push_back(own->seen.log_density(values));
    marginals.push_back(std::move(own->seen));
    conditionals.push_back(std::move(own->gaps));
  }
  const Expr logits = log(member.args[0].value) + concat(std::move(logs));
  return SplitVector{make_mixture(member.args[0], std::move(marginals), 1),
                     make_mixture({exp(logits - logsumexp(logits)), logits.size()}, std::move(conditionals), 1)};
}

}  // namespace bmod
