#include <algorithm>
#include <set>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/gaussian/block.hpp"
#include "stdlib/distributions/multivariate/smooth_kernel.hpp"

namespace bmod::conjugate {
namespace {

constexpr int most_rounds = 8;                 // each reads all the means
constexpr std::size_t most_tried_singly = 32;  // of the unknowns in one mean that is not linear

class Finder {
 public:
  explicit Finder(Ledger& ledger) : ledger_(ledger), is_in_(ledger.unknown_count()) {
    for (std::size_t k = 0; k < is_in_.size(); ++k)
      is_in_[k] = ledger.is_open(k) && has_gaussian_prior(ledger.unknown(k));
  }

  std::optional<Block> find() {
    pending_ = uses_in_play();
    for (int round = 0; round < most_rounds; ++round) {
      while (!pending_.empty()) {
        const std::size_t id = pending_.back();
        pending_.pop_back();
        check_family(id);
      }
      Block block{.unknowns = members_among(consecutive(is_in_.size())), .uses = uses_in_play()};
      if (block.unknowns.empty()) break;
      if (check_linear(block)) return block;
    }
    return std::nullopt;
  }

 private:
  template <typename Range>
  std::vector<std::size_t> members_among(const Range& unknowns) const {
    std::vector<std::size_t> members;
    std::ranges::copy_if(unknowns, std::back_inserter(members), [&](std::size_t k) { return is_in_[k]; });
    return members;
  }

  std::vector<Expr> nodes_of(std::span<const std::size_t> unknowns) const {
    std::vector<Expr> nodes;
    for (const std::size_t k : unknowns) nodes.push_back(ledger_.unknown(k).node);
    return nodes;
  }

  std::vector<std::size_t> uses_in_play() const {
    std::set<std::size_t> ids;
    for (std::size_t k = 0; k < is_in_.size(); ++k) {
      if (!is_in_[k]) continue;
      if (!ledger_.unknown(k).prior.is(FamilyId::flat)) ids.insert(k);
      for (const std::size_t id : ledger_.uses_of(k)) ids.insert(id);
    }
    return {ids.begin(), ids.end()};
  }

  // Its prior becomes a likelihood for those that it mentions, so that is looked at again.
  void drop(std::size_t k, Refusal refusal) {
    is_in_[k] = false;
    ledger_.refuse(k, std::move(refusal));
    pending_.push_back(k);
  }

  void check_family(std::size_t id) {
    const Use& use = ledger_.use(id);
    const std::vector<std::size_t> members = members_among(ledger_.mentioned_by(id));
    if (members.empty()) return;
    const bool is_gaussian = has_residuals(use);
    const Expr spread = is_gaussian ? use.term.dist.scale() : 0.0;
    const std::vector<std::size_t> in_spread = ledger_.mentioned_in({&spread, 1});
    for (const std::size_t k : members) {
      const Unknown& unknown = ledger_.unknown(k);
      if (!use.is_observation() || !use.weight.is_all(1)) {
        drop(k, refusal_in_formula(unknown, use));
      } else if (!is_gaussian) {
        drop(k,
             refusal_at(unknown,
                        fmt::format("has a prior that is not conjugate to the {} distribution", use.term.dist.name()),
                        use));
      } else if (smooth_kernel_density(use.term.dist, use.term.value)) {
        drop(k, refusal_at(unknown, "would cost more to integrate out than to keep, under the kernel", use));
      } else if (std::ranges::binary_search(in_spread, k)) {
        drop(k, refusal_at(unknown, "would be conjugate in the mean alone, but is in the spread", use));
      } else if (const Outcome refusal = use.owner && !is_in_[*use.owner] ? ledger_.check_owner(k, id) : Outcome()) {
        drop(k, *refusal);
      }
    }
  }

  bool check_linear(Block& block) {
    block.reader = std::make_unique<AffineReader>(nodes_of(block.unknowns));
    for (const std::size_t id : block.uses) {
      const Expr values = block.residuals.emplace_back(residuals_of(ledger_.use(id).term)).values;
      if (!looks_affine(*block.reader, values)) thin_out(id, values);
    }
    return pending_.empty();
  }

  // Of the factors of a product only one can stay, and the largest saves the most.
  void thin_out(std::size_t id, const Expr& values) {
    std::vector<std::size_t> members = members_among(ledger_.mentioned_by(id)), kept;
    std::ranges::stable_sort(members, std::greater(), [&](std::size_t k) { return ledger_.unknown(k).node.size(); });
    for (const std::size_t k : members) {
      kept.push_back(k);
      if (members.size() <= most_tried_singly && AffineReader(nodes_of(kept)).accepts(values)) continue;
      kept.pop_back();
      drop(k, refusal_at(ledger_.unknown(k), "is not linear in the mean", ledger_.use(id)));
    }
  }

  Ledger& ledger_;
  std::vector<bool> is_in_;
  std::vector<std::size_t> pending_;  // uses to check
};

}  // namespace

bool has_gaussian_prior(const Unknown& unknown) {
  const Traits traits = unknown.prior.traits();
  if (traits.id != FamilyId::flat)
    return (traits.is_gaussian && !traits.on_log_scale) || is_normal_field(unknown.prior);
  return spans_real_line(unknown);
}

std::optional<Block> find_block(Ledger& ledger) { return Finder(ledger).find(); }

}  // namespace bmod::conjugate
