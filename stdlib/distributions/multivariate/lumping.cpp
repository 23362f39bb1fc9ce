#include "stdlib/distributions/multivariate/lumping.hpp"

#include "lang/graph/math.hpp"
#include "lang/graph/special.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

CountsInPart mixed_counts_in_part(const Dist& mixture, const Index& seen, const Expr& values, const Index& gaps) {
  CountsInPart split;
  std::vector<Expr> logs;
  std::vector<Dist> shares;
  for (const Dist& part : mixture.parts) {
    const CountsInPart own = counts_in_part(part, seen, values, gaps);
    if (split.left && split.left.key() != own.left.key())
      throw Error("counts that are missing in part need one total, but the parts of this `Mixture` differ in theirs");
    split.left = own.left;
    logs.push_back(own.log_mass);
    if (own.gaps) shares.push_back(*own.gaps);
  }
  const Expr logits = log(mixture.args[0].value) + concat(std::move(logs));
  split.log_mass = logsumexp(logits);
  if (!shares.empty()) split.gaps = make_mixture({exp(logits - split.log_mass), logits.size()}, std::move(shares), 1);
  return split;
}

Dist like(const Dist& member, const Expr& total, const Expr& shares) {
  return {member.family, {{total}, {shares, shares.size()}}, {}, 1, shares.size()};
}

}  // namespace

Dist with_cells_lumped(const Dist& member, const Index& kept, const Index& lumped) {
  const Expr& shares = member.args[1].value;
  return like(member, member.args[0].value, concat({gather(shares, kept), sum(gather(shares, lumped))}));
}

Dist among_cells(const Dist& member, const Index& cells, const Expr& total) {
  const Expr own = gather(member.args[1].value, cells);
  if (!member.is(FamilyId::multinomial)) return like(member, total, own);
  // Cells that are all impossible have nothing to share, but their shares must still be numbers.
  return like(member, total, select(equal(sum(own), 0.0), 1.0 / static_cast<double>(cells.size()), own / sum(own)));
}

CountsInPart counts_in_part(const Dist& member, const Index& seen, const Expr& values, const Index& gaps) {
  if (member.is(FamilyId::mixture)) return mixed_counts_in_part(member, seen, values, gaps);
  if (!member.parts.empty()) throw Error("a value from `{}` must be known whole or missing whole", member.name());
  const Expr& total = member.args[0].value;
  const Expr left = max(total - sum(values), 0.0);
  const Dist lumped = with_cells_lumped(member, seen, gaps);
  CountsInPart split{lumped.log_density(concat({values, left})), left};
  // A sum over the total then takes one product for each value, not one for each cell.
  if (member.is(FamilyId::multinomial) && !total.known() && total.range().whole) {
    const Expr& shares = lumped.args[1].value;
    split.log_mass = like(member, sum(values), shares).log_density(concat({values, 0.0})) +
                     (lchoose(total, sum(values)) + times_or_zero(left, log(element(shares, seen.size()))));
  }
  if (gaps.size() > 1) split.gaps = among_cells(member, gaps, left);
  return split;
}

}  // namespace bmod
