#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {
namespace {

constexpr std::uint32_t no_entry = ~0U;

class SumChange {
 public:
  SumChange(const Expr& sum, Affine terms, std::span<const Expr> effects)
      : sum_(sum), terms_(std::move(terms)), effects_(effects), own_(sum.size(), no_entry) {
    for (const Expr& effect : effects) starts_.push_back(starts_.back() + effect.size());
    entry_of_.assign(starts_.back(), no_entry);
    uses_.resize(starts_.back());
    for (std::uint32_t k = 0; k < terms_.columns.size(); ++k) {
      entry_of_[terms_.columns[k]] = k;
      ++uses_[terms_.columns[k]];
    }
  }

  std::optional<RunningSums> change() {
    RunningSums change;
    for (std::size_t k = effects_.size(); k-- > 0;) {
      if (take(k)) change.replaced.push_back(k);
    }
    const auto has_own = [&](std::uint32_t row) { return own_[row] != no_entry; };
    if (change.replaced.empty() || !std::ranges::all_of(terms_.rows, has_own)) return std::nullopt;

    // The sums lack the offsets. Place 0 holds the sum of nothing.
    Index upto(sum_.size()), before(sum_.size()), owned;
    for (std::size_t row = 0, width = sum_.size() / sum_->dimensions.rows; row < sum_.size(); ++row) {
      upto[row] = before[row] = row % width == 0 ? 0 : upto[row - 1];
      if (!has_own(row)) continue;
      owned.push_back(own_[row]);
      upto[row] = owned.size();
    }
    change.sums = Expr::unknown(combine(sum_.key(), key_of("running sums")), owned.size());
    const Expr padded = concat({0.0, change.sums}), steps = gather(padded, upto) - gather(padded, before) - others();
    change.in_sums.set(sum_, gather(padded, upto) + cumsum(terms_.offset, sum_->dimensions.rows));
    for (const std::size_t k : change.replaced) {
      const Index entries(entry_of_.begin() + starts_[k], entry_of_.begin() + starts_[k + 1]);
      Index rows;
      for (const std::uint32_t entry : entries) rows.push_back(terms_.rows[entry]);
      change.in_sums.set(effects_[k], gather(steps, std::move(rows)) / gather(terms_.coefficients, entries));
    }
    change.log_jacobian = -sum(log(abs(gather(terms_.coefficients, std::move(owned)))));
    return change;
  }

 private:
  // An unknown is taken if each of its elements is in one term, which no other has taken.
  bool take(std::size_t k) {
    Index rows;
    for (std::size_t column = starts_[k]; column < starts_[k + 1]; ++column) {
      if (uses_[column] != 1 || own_[terms_.rows[entry_of_[column]]] != no_entry) return false;
      rows.push_back(terms_.rows[entry_of_[column]]);
    }
    std::ranges::sort(rows);
    if (std::ranges::adjacent_find(rows) != rows.end()) return false;
    for (std::size_t column = starts_[k]; column < starts_[k + 1]; ++column)
      own_[terms_.rows[entry_of_[column]]] = entry_of_[column];
    return true;
  }

  // What the effects that stay add to each term.
  Expr others() const {
    Index entries, rows, columns;
    for (std::uint32_t k = 0; k < terms_.rows.size(); ++k) {
      if (own_[terms_.rows[k]] == k) continue;
      entries.push_back(k);
      rows.push_back(terms_.rows[k]);
      columns.push_back(terms_.columns[k]);
    }
    if (entries.empty()) return 0.0;
    const Expr all = concat({effects_.begin(), effects_.end()});
    return scatter_add(gather(terms_.coefficients, entries) * gather(all, columns), std::move(rows), sum_.size());
  }

  const Expr& sum_;
  Affine terms_;
  std::span<const Expr> effects_;
  Index starts_{0}, entry_of_, uses_;  // by column
  Index own_;                          // the entry that each term is solved for
};

}  // namespace

std::optional<RunningSums> running_sums(std::span<const Expr> expressions, std::span<const Expr> effects) {
  constexpr std::size_t least_length = 12;
  const UnknownSet set(effects);
  for (const Expr& node : topological(expressions, [&](const Expr& e) { return set.may_be_in(e); })) {
    if (node->kind != Kind::cumsum || node.size() < least_length * node->dimensions.rows || !depends_on(node, set))
      continue;
    std::optional<Affine> terms = AffineReader(effects).read(node.arg(0));
    if (!terms) continue;
    if (std::optional<RunningSums> change = SumChange(node, std::move(*terms), effects).change()) return change;
  }
  return std::nullopt;
}

}  // namespace bmod::latent
