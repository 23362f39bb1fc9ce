#include "runtime/infer/reduce/enumeration/elimination.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "runtime/infer/reduce/enumeration/assembly.hpp"

namespace bmod::enumeration {
namespace {

// A link with two neighbours can go early without making any later table wider. Up to this size it does.
constexpr double most_link_cells = 512;
constexpr double most_open_clique = 100'000;  // of one site's table, if it depends on continuous unknowns
constexpr double most_tables = 10;            // of the largest size, in all

Expr or_else(const Expr& x, double where_nan) { return select(less_equal(-infinity, x), x, where_nan); }

// The greedy order: the site with the smallest table first.
class Order {
 public:
  explicit Order(Sites& sites) : sites_(sites), states_(sites.count()), marks_(sites.count()) {
    for (Site site = 0; site < sites.count(); ++site) stale_.push_back(site);
  }

  void add_factor(Scope scope) {
    for (const Site site : sites_.in(scope)) states_[site].factors.push_back(scopes_.size());
    scopes_.push_back(scope);
    is_spent_.push_back(false);
  }
  std::size_t factor_count() const { return scopes_.size(); }

  // Sites that share no factor. None once all are gone.
  std::vector<Elimination::Bucket> next_round() {
    for (const Site site : std::exchange(stale_, {})) weigh(site);
    std::vector<Elimination::Bucket> round;
    std::vector<Entry> passed_over;
    double least = 0;
    while (!queue_.empty()) {
      const auto [cells, site] = queue_.top();
      State& state = states_[site];
      const bool is_current = !state.is_gone && !state.is_stale && cells == state.cells;
      if (is_current && round.empty()) least = cells;
      if (is_current && cells > std::max(least, most_link_cells)) break;
      queue_.pop();
      if (!is_current) continue;
      if (cells == least || sites_.in(state.separator).size() <= 2) {
        round.push_back(take(site));
      } else {
        passed_over.emplace_back(cells, site);
      }
    }
    for (const Entry& entry : passed_over) queue_.push(entry);
    return round;
  }

 private:
  using Entry = std::pair<double, Site>;
  struct State {
    std::vector<std::uint32_t> factors;
    Scope separator = no_sites;
    double cells = 0;
    bool is_stale = true, is_gone = false;
  };

  void weigh(Site site) {
    State& state = states_[site];
    std::erase_if(state.factors, [&](std::uint32_t factor) { return is_spent_[factor]; });
    neighbours_.clear();
    marks_[site] = ++mark_;
    state.cells = static_cast<double>(sites_.size(site));
    for (std::size_t k = 0; k < state.factors.size() && state.cells < 1e18; ++k) {
      for (const Site other : sites_.in(scopes_[state.factors[k]])) {
        if (std::exchange(marks_[other], mark_) == mark_) continue;
        neighbours_.push_back(other);
        state.cells *= static_cast<double>(sites_.size(other));
      }
    }
    std::sort(neighbours_.begin(), neighbours_.end());
    state.separator = sites_.scope_of(neighbours_);
    state.is_stale = false;
    queue_.emplace(state.cells, site);
  }

  Elimination::Bucket take(Site site) {
    State& state = states_[site];
    state.is_gone = true;
    for (const std::uint32_t factor : state.factors) is_spent_[factor] = true;
    for (const Site other : sites_.in(state.separator)) {
      if (!std::exchange(states_[other].is_stale, true)) stale_.push_back(other);
    }
    return {site, state.separator, 0, std::move(state.factors)};
  }

  Sites& sites_;
  std::vector<State> states_;
  std::vector<Scope> scopes_;
  std::vector<bool> is_spent_;
  std::vector<Site> stale_, neighbours_;
  std::vector<std::size_t> marks_;
  std::size_t mark_ = 0;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace

std::uint32_t Elimination::add_array(Expr cells) {
  arrays_.push_back({std::move(cells)});
  return static_cast<std::uint32_t>(arrays_.size() - 1);
}

void Elimination::add(const Tables& log_density) {
  const auto [found, is_new] = arrays_by_key_.emplace(log_density.cells.key(), arrays_.size());
  if (is_new) add_array(or_else(log_density.cells, -infinity));
  for (std::size_t i = 0; i < log_density.size(); ++i) {
    factors_.push_back({found->second, static_cast<std::uint32_t>(log_density.offset(i)), log_density.scope(i)});
  }
}

std::uint32_t Elimination::probe(const Tables& tables) {
  const std::uint32_t array = add_array(Expr(std::vector<double>(tables.cells.size())));
  for (std::size_t i = 0; i < tables.size(); ++i) factors_.push_back({array, tables.offsets[i], tables.scopes[i]});
  return array;
}

void Elimination::plan(const TableRules& rules) {
  const bool is_known = std::ranges::all_of(arrays_, [](const Array& array) { return array.cells.known(); });
  Order order(sites_);
  double total = 0;
  while (true) {
    poll_interrupt();
    while (order.factor_count() < factors_.size()) order.add_factor(factors_[order.factor_count()].scope);
    std::vector<Bucket> round = order.next_round();
    if (round.empty()) return;
    for (const Bucket& bucket : round) {
      const double cells = sites_.cells(bucket.separator) * static_cast<double>(sites_.size(bucket.site));
      const std::size_t sites = sites_.in(bucket.separator).size();
      total += cells;
      const bool is_costly = !is_known && sites > 1 && cells > most_open_clique;
      if (cells > rules.most_cells || sites > rules.most_sites || is_costly) throw TooLarge{cells};
      if (total > most_tables * rules.most_cells) throw TooLarge{total};
    }
    add_round(std::move(round));
  }
}

void Elimination::add_round(std::vector<Bucket> buckets) {
  std::ranges::sort(buckets, {}, &Bucket::site);
  std::map<Key, std::size_t> batch_of_domain;
  for (Bucket& bucket : buckets) {
    const auto [found, is_new] = batch_of_domain.emplace(sites_.domain(bucket.site).key(), batches_.size());
    if (is_new) batches_.push_back({.message = add_array({})});
    Batch& batch = batches_[found->second];
    bucket.first_row = batch.rows;
    batch.rows += static_cast<std::size_t>(sites_.cells(bucket.separator));
    factors_.push_back({batch.message, static_cast<std::uint32_t>(bucket.first_row), bucket.separator});
    batch.buckets.push_back(std::move(bucket));
  }
}

std::vector<Site> Elimination::clique_of(const Bucket& bucket) const {
  std::vector<Site> clique(sites_.in(bucket.separator).begin(), sites_.in(bucket.separator).end());
  clique.push_back(bucket.site);
  return clique;
}

void Elimination::fill(Batch& batch, Op op) {
  const std::size_t width = sites_.size(batch.buckets[0].site);
  Assembly assembly;
  for (const Bucket& bucket : batch.buckets) {
    const std::vector<Site> clique = clique_of(bucket);
    for (const std::uint32_t k : bucket.factors) {
      const Factor& factor = factors_[k];
      Assembly::Route& route = assembly.route(factor.array, arrays_[factor.array].cells);
      sites_.spread(factor.scope, factor.offset, clique, route.from);
      for (std::size_t cell = bucket.first_row * width; route.to.size() < route.from.size(); ++cell)
        route.to.push_back(cell);
    }
  }
  batch.joint = assembly.sum(batch.rows * width);
  arrays_[batch.message].cells = reduce(op, batch.joint, batch.rows);
}

void Elimination::run(Op op, const TableRules& rules) {
  plan(rules);
  for (Batch& batch : batches_) {
    poll_interrupt();
    fill(batch, op);
  }
  Assembly totals;
  std::size_t count = 0;
  for (const Factor& factor : factors_) {
    if (factor.scope == no_sites) totals.add(arrays_[factor.array].cells, factor.offset, count++);
  }
  log_totals_ = totals.sum(std::max<std::size_t>(count, 1));
}

Expr Elimination::gathered_chances(std::uint32_t array) {
  Array& mine = arrays_[array];
  return scatter_add(concat(std::exchange(mine.passed, {})), std::exchange(mine.passed_to, {}), mine.cells.size());
}

// P(site, separator) = P(site | separator) P(separator), summed down to the scope of each message and probe.
void Elimination::pass_back(const Batch& batch) {
  const std::size_t width = sites_.size(batch.buckets[0].site);
  const Expr given = or_else(exp(batch.joint - repeat_each(arrays_[batch.message].cells, width)), 0);
  const Expr joint = given * repeat_each(gathered_chances(batch.message), width);
  std::map<std::uint32_t, Index> cells_for;
  for (const Bucket& bucket : batch.buckets) {
    const std::vector<Site> clique = clique_of(bucket);
    const std::size_t count = static_cast<std::size_t>(sites_.cells(bucket.separator)) * width;
    for (const std::uint32_t k : bucket.factors) {
      const Factor& factor = factors_[k];
      if (factor.array < arrays_by_key_.size()) continue;
      sites_.spread(factor.scope, factor.offset, clique, arrays_[factor.array].passed_to);
      Index& cells = cells_for[factor.array];
      for (std::size_t cell = 0; cell < count; ++cell) cells.push_back(bucket.first_row * width + cell);
    }
  }
  for (auto& [array, cells] : cells_for) arrays_[array].passed.push_back(gather(joint, std::move(cells)));
}

Expr Elimination::chances(std::uint32_t probe) {
  if (!std::exchange(has_passed_back_, true)) {
    for (const Factor& factor : factors_) {
      if (factor.scope == no_sites) arrays_[factor.array].passed_to.push_back(factor.offset);
    }
    for (Array& array : arrays_) array.passed = {Expr(std::vector<double>(array.passed_to.size(), 1))};
    for (auto batch = batches_.rbegin(); batch != batches_.rend(); ++batch) pass_back(*batch);
  }
  return gathered_chances(probe);
}

}  // namespace bmod::enumeration
