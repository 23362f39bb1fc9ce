#include "runtime/infer/reduce/enumeration/recovery.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "runtime/infer/reduce/enumeration/assembly.hpp"

namespace bmod::enumeration {
namespace {

std::vector<double> counting(std::size_t count, double first = 0) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

bool is_consecutive(const Expr& domain) {
  return domain.range().whole && std::ranges::equal(domain.values(), counting(domain.size(), domain.value()));
}

class Recovery {
 public:
  Recovery(const Elimination& sums, std::span<const Unknown> unknowns, Reduction& reduction)
      : sites_(sums.sites()), reduction_(reduction), ranks_(sites_.count()), is_parent_(sites_.count()) {
    for (const Unknown& unknown : unknowns) {
      if (unknown.node.size() > 0) owners_.emplace(sites_.first_of(unknown.node), &unknown);
    }
    for (const Elimination::Batch& batch : sums.batches()) {
      for (const Elimination::Bucket& bucket : batch.buckets) {
        for (const Site site : sites_.in(bucket.separator)) is_parent_[site] = true;
      }
    }
  }

  void add_conditional(const Elimination::Batch& batch) {
    const Site first = batch.buckets[0].site;
    const Expr& domain = sites_.domain(first);
    const std::size_t count = batch.buckets.size();
    const Expr logits = logits_of(batch);
    Unknown conditional = *std::prev(owners_.upper_bound(first))->second;
    Expr ranks;
    if (is_whole_unknown(batch, conditional)) {
      conditional.prior = make_choice(domain->values, logits, count);
      ranks = conditional.node - domain.value();
      kept_.insert(conditional.node);
    } else {
      const Key key = combine(combine(conditional.node.key(), logits.key()), first);
      ranks = Expr::unknown(key, count, {0, static_cast<double>(domain.size() - 1), true});
      conditional = {ranks,
                     make_choice(counting(domain.size()), logits, count),
                     conditional.name,
                     {Axis(count)},
                     Element::number,
                     conditional.span,
                     conditional.scope,
                     Unknown::Role::internal};
    }
    for (std::size_t k = 0; k < count; ++k) ranks_[batch.buckets[k].site] = {ranks, k};
    reduction_.conditionals.push_back(std::move(conditional));
  }

  void define(const Unknown& unknown) {
    if (kept_.contains(unknown.node) || unknown.node.size() == 0) return;
    const Site first = sites_.first_of(unknown.node);
    std::vector<Expr> elements;
    for (Site i = 0; i < unknown.node.size(); ++i)
      elements.push_back(element(ranks_[first + i].array, ranks_[first + i].position));
    const Expr ranks = concat(std::move(elements)), &domain = sites_.domain(first);
    reduction_.definitions.emplace_back(unknown.node,
                                        is_consecutive(domain) ? ranks + domain.value() : pick(domain, ranks));
  }

 private:
  // Where to find a site's rank: the position of its value in its domain.
  struct Rank {
    Expr array;
    std::size_t position;
  };

  // Then it keeps its own name and values, if later rows can be looked up by those.
  bool is_whole_unknown(const Elimination::Batch& batch, const Unknown& unknown) const {
    const Site first = sites_.first_of(unknown.node);
    const std::size_t count = unknown.node.size();
    if (batch.buckets.size() != count || batch.buckets[0].site != first ||
        batch.buckets.back().site != first + count - 1)
      return false;
    return is_consecutive(sites_.domain(first)) ||
           std::ranges::none_of(batch.buckets,
                                [&](const Elimination::Bucket& bucket) { return is_parent_[bucket.site]; });
  }

  // The row of each member's table that the earlier conditionals choose.
  Expr logits_of(const Elimination::Batch& batch) const {
    const std::size_t count = batch.buckets.size(), width = sites_.size(batch.buckets[0].site);
    if (batch.rows == count) return batch.joint;
    Assembly ranks;
    std::vector<double> strides, firsts;
    Index members;
    for (const Elimination::Bucket& bucket : batch.buckets) {
      double stride = sites_.cells(bucket.separator) * static_cast<double>(width);
      for (const Site site : sites_.in(bucket.separator)) {
        ranks.add(ranks_[site].array, ranks_[site].position, strides.size());
        strides.push_back(stride /= static_cast<double>(sites_.size(site)));
        members.push_back(firsts.size() / width);
      }
      for (std::size_t k = 0; k < width; ++k) firsts.push_back(static_cast<double>(bucket.first_row * width + k));
    }
    const Expr steps = ranks.sum(strides.size()) * Expr(strides);
    return pick(batch.joint,
                repeat_each(scatter_add(steps, std::move(members), count), width) + Expr(std::move(firsts)));
  }

  const Sites& sites_;
  Reduction& reduction_;
  std::map<Site, const Unknown*> owners_;  // by their first sites
  std::vector<Rank> ranks_;
  std::vector<bool> is_parent_;
  UnknownSet kept_;
};

}  // namespace

void add_conditionals(const Elimination& sums, std::span<const Unknown> unknowns, Reduction& reduction) {
  Recovery recovery(sums, unknowns, reduction);
  for (auto batch = sums.batches().rbegin(); batch != sums.batches().rend(); ++batch) recovery.add_conditional(*batch);
  for (const Unknown& unknown : unknowns) recovery.define(unknown);
}

DiscreteMode trace_mode(const Elimination& maxima, std::span<const Unknown> unknowns) {
  const Sites& sites = maxima.sites();
  DiscreteMode mode;
  std::vector<std::size_t> ranks(sites.count());
  for (auto batch = maxima.batches().rbegin(); batch != maxima.batches().rend(); ++batch) {
    for (const Elimination::Bucket& bucket : batch->buckets) {
      std::size_t row = 0;
      for (const Site site : sites.in(bucket.separator)) row = row * sites.size(site) + ranks[site];
      const std::size_t width = sites.size(bucket.site);
      const auto weights = batch->joint.values().subspan((bucket.first_row + row) * width, width);
      const double top = std::ranges::max(weights);
      const auto is_top = [&](double weight) { return weight >= top - 1e-13 * (10 + std::abs(top)); };
      ranks[bucket.site] = std::min<std::size_t>(std::ranges::find_if(weights, is_top) - weights.begin(), width - 1);
      mode.is_unique = mode.is_unique && std::ranges::count_if(weights, is_top) == 1;
    }
  }
  for (const Unknown& unknown : unknowns) {
    std::vector<double> values;
    for (Site site = sites.first_of(unknown.node); values.size() < unknown.node.size(); ++site) {
      values.push_back(sites.domain(site).value(ranks[site]));
    }
    mode.values.emplace_back(std::move(values));
  }
  return mode;
}

}  // namespace bmod::enumeration
