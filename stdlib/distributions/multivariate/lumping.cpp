#include "stdlib/distributions/multivariate/lumping.hpp"

#include "lang/graph/math.hpp"

namespace bmod {

CountsInPart counts_in_part(const Dist& member, const Index& seen, const Expr& values, const Index& gaps) {
  const auto with = [&](const Expr& total, const Expr& shares) {
    return Dist{member.family, {{total}, {shares, shares.size()}}, {}, 1, shares.size()};
  };
  const Expr &total = member.args[0].value, &shares = member.args[1].value;
  const Expr unseen = gather(shares, gaps), left = max(total - sum(values), 0.0);
  const Dist lumped = with(total, concat({gather(shares, seen), sum(unseen)}));
  CountsInPart split{lumped.log_density(concat({values, left})), left};
  if (gaps.size() > 1) split.gaps = with(left, member.is(FamilyId::multinomial) ? unseen / sum(unseen) : unseen);
  return split;
}

}  // namespace bmod
