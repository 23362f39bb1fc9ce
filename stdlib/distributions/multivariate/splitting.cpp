#include "stdlib/distributions/multivariate/splitting.hpp"

#include "lang/graph/math.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"

namespace bmod {
namespace {

// An MvNormal, which has no `df`, or an MvStudentT.
struct Ellipse {
  explicit Ellipse(const Dist& member)
      : id(member.traits().id),
        width(member.width),
        df(id == FamilyId::mv_normal ? Expr() : member.parameter("df")),
        mean(broadcast(member.parameter(df ? "loc" : "mean"), width)),
        spread(member.parameter(df ? "scale" : "cov")) {}

  Expr block(const Index& rows, const Index& columns) const { return submatrix(spread, width, rows, columns); }

  Dist alike(const Expr& own_df, const Expr& centre, const Expr& own_spread) const {
    std::vector<DistArgument> args{{centre, centre.size()}, {own_spread, own_spread.size()}};
    if (own_df) args.insert(args.begin(), {own_df});
    return make_dist(id, std::move(args), 1, centre.size());
  }

  Dist marginal(const Index& entries) const { return alike(df, gather(mean, entries), block(entries, entries)); }

  Dist conditional(const Index& seen, const Expr& values, const Index& gaps) const {
    const std::size_t n = seen.size(), m = gaps.size();
    const Expr factor = cholesky(block(seen, seen), n), cross = trisolve(factor, block(seen, gaps), n);
    const Expr whitened = trisolve(factor, values - gather(mean, seen), n);
    const Expr shift = matmul(cross, whitened, {.rows = m, .inner = n, .columns = 1, .transpose_left = true});
    const Expr left =
        block(gaps, gaps) - matmul(cross, cross, {.rows = m, .inner = n, .columns = m, .transpose_left = true});
    const Expr wider = df ? df + static_cast<double>(n) : Expr();
    return alike(wider, gather(mean, gaps) + shift, df ? left * (df + sum(square(whitened))) / wider : left);
  }

  FamilyId id;
  std::size_t width;
  Expr df, mean, spread;
};

}  // namespace

std::optional<Dist> marginal_of(const Dist& member, const Index& entries) {
  if (member.is(FamilyId::mv_normal) || member.is(FamilyId::mv_student_t)) return Ellipse(member).marginal(entries);
  if (!member.is(FamilyId::mixture)) return std::nullopt;
  std::vector<Dist> marginals;
  for (const Dist& part : member.parts) {
    std::optional<Dist> own = marginal_of(part, entries);
    if (!own) return std::nullopt;
    marginals.push_back(std::move(*own));
  }
  return make_mixture(member.args[0], std::move(marginals), 1);
}

Dist gaps_given_entries(const Dist& member, const Index& seen, const Expr& values, const Index& gaps) {
  if (!member.is(FamilyId::mixture)) return Ellipse(member).conditional(seen, values, gaps);
  std::vector<Dist> conditionals;
  std::vector<Expr> logs;
  for (const Dist& part : member.parts) {
    logs.push_back(marginal_of(part, seen)->log_density(values));
    conditionals.push_back(gaps_given_entries(part, seen, values, gaps));
  }
  const Expr logits = log(member.args[0].value) + concat(std::move(logs));
  return make_mixture({exp(logits - logsumexp(logits)), logits.size()}, std::move(conditionals), 1);
}

}  // namespace bmod
