#include "runtime/infer/reduce/enumeration/network.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/enumeration/window.hpp"
#include "runtime/model/chain.hpp"

namespace bmod::enumeration {
namespace {

bool is_sum(const Expr& x) { return x->kind == Kind::reduce && x->op == Op::add; }

// The terms of one sum that is divided by single numbers, or nothing.
Expr terms_of_quotient(const Expr& e) {
  if (e.size() != 1 || !e.is(Op::divide)) return {};
  const Expr terms = is_sum(e.arg(0)) ? e.arg(0).arg(0) : terms_of_quotient(e.arg(0));
  return terms ? terms / e.arg(1) : terms;
}

// Splits a sum into its terms, so that each has a table over only its own sites.
std::vector<Expr> terms_of(std::vector<Expr> pending) {
  std::vector<Expr> terms;
  KeySet seen;
  while (!pending.empty()) {
    const Expr e = std::move(pending.back());
    pending.pop_back();
    const auto has_terms = [&](const Expr& x) {
      return is_sum(x) || x.is(Op::add) || x.is(Op::subtract) || terms_of_quotient(x);
    };
    if (!seen.insert(e.key()).second) {
      if (e.size() > 0) terms.push_back(e);  // splitting a shared sum again could double the work at every level
    } else if (is_sum(e) || e->kind == Kind::concat || (e.size() == 1 && e.is(Op::add))) {
      pending.insert(pending.end(), e->args.begin(), e->args.end());
    } else if (e.size() == 1 && e.is(Op::subtract) && std::ranges::any_of(e->args, has_terms)) {
      // Not a plain difference, such as a weight less its normaliser: both sides of that may be infinite.
      pending.insert(pending.end(), {e.arg(0), -e.arg(1)});
    } else if (e.size() == 1 && e.is(Op::negate) && is_sum(e.arg(0))) {
      pending.push_back(-e.arg(0).arg(0));
    } else if (e.size() == 1 && e.is(Op::multiply) && (is_sum(e.arg(0)) != is_sum(e.arg(1)))) {
      const std::size_t k = is_sum(e.arg(0)) ? 0 : 1;
      pending.push_back(e.arg(1 - k) * e.arg(k).arg(0));
    } else if (const Expr shares = terms_of_quotient(e.is(Op::negate) ? e.arg(0) : e)) {
      pending.push_back(e.is(Op::negate) ? -shares : shares);
    } else if (e.size() > 0) {
      terms.push_back(e);
    }
  }
  return terms;
}

class Solver {
 public:
  explicit Solver(const Network& network) : network_(network), densities_(network.log_densities) {
    for (const Unknown& unknown : network.unknowns) {
      windows_.emplace_back(unknown);
      nodes_.insert(unknown.node);
      if (windows_.back().is_open()) open_.push_back(windows_.size() - 1);
    }
    priors_ = log_priors(network.unknowns);
    densities_.insert(densities_.end(), priors_.begin(), priors_.end());
    densities_ = terms_of(with_scans_unrolled(std::move(densities_), nodes_));
  }

  Claim<Solution> solve() {
    return or_refusal(
        [&] { return open_.empty() ? solve_within(densities_, network_.wanted, network_.op) : solve_unbounded(); });
  }

  Claim<Solution> solve_truncated(int doublings) {
    for (const std::size_t k : open_) {
      for (int done = 0; done < doublings; ++done) windows_[k].widen(true, true);
    }
    std::vector<Expr> wanted = network_.wanted;
    std::ranges::copy(edges(), std::back_inserter(wanted));
    return or_refusal([&] { return solve_within(densities_, wanted, network_.op); });
  }

 private:
  template <typename Work>
  Claim<Solution> or_refusal(Work work) {
    try {
      return work();
    } catch (const TooLarge& table) {
      const std::string names = Part{network_.unknowns}.names();
      if (has_widened_)
        return Refusal{fmt::format("the tail of {} is too long to sum", names), network_.unknowns[open_[0]].span};
      return Refusal{fmt::format("{} would need a table of {:.2g} cells or more", names, table.cells),
                     network_.unknowns[0].span};
    }
  }

  // For each unbounded unknown, the events that it is at the low and at the high edge of its window.
  std::vector<Expr> edges() const {
    std::vector<Expr> events;
    for (const std::size_t k : open_) {
      const Window& window = windows_[k];
      const Expr& count = network_.unknowns[k].node;
      events.push_back(window.is_open_below() ? less(count, window.low + window.width() / 8) : 0.0);
      events.push_back(window.is_open_above() ? less(window.high - window.width() / 8, count) : 0.0);
    }
    return events;
  }

  bool is_closed(std::span<const Expr> expressions) const {
    return std::ranges::all_of(unknowns_in(expressions), [&](const Expr& node) { return nodes_.contains(node); });
  }

  Claim<Solution> solve_unbounded() {
    const Unknown& count = network_.unknowns[open_[0]];
    if (is_closed(densities_)) {
      if (network_.unknowns.size() == 1 && count.node.size() == 1) cover_prior(count.prior, windows_[0]);
      cut_tails(densities_, network_.op, 1e-16);
    } else if (is_closed(priors_) &&
               std::ranges::all_of(open_, [&](std::size_t k) { return network_.unknowns[k].prior.is_normalised(); })) {
      cut_tails(priors_, Op::logaddexp, 1e-40);  // the weights are not numbers yet
      for (int done = 0; done < network_.doublings; ++done) {
        for (const std::size_t k : open_) windows_[k].widen(true, true);
        has_widened_ = true;
      }
    } else {
      return Refusal{
          fmt::format("`{}` has no upper bound, and where its tail ends depends on other unknowns", count.name),
          count.span};
    }
    Solution solution = solve_within(densities_, network_.wanted, network_.op);
    const auto is_open = [&](std::size_t k) { return windows_[k].is_open(); };
    if (network_.wanted.empty() && !is_closed(densities_) && std::ranges::any_of(open_, is_open))
      solution.edge_chance = sum(concat(solve_within(densities_, edges(), network_.op).means));
    if (solution.means.empty() || !concat(solution.means).known()) return solution;
    // What is wanted may grow as fast as the tail falls.
    for (has_widened_ = true;;) {
      const Expr before = concat(solution.means);
      for (const std::size_t k : open_) windows_[k].widen(true, true);
      solution = solve_within(densities_, network_.wanted, network_.op);
      const Expr after = concat(solution.means);
      if (!less(abs(after), infinity).is_all(1))
        return Refusal{fmt::format("the sum over `{}` does not converge", count.name), count.span};
      if (less_equal(abs(after - before), 1e-11 * abs(after) + 1e-15).is_all(1)) return solution;
    }
  }

  // A likelihood may die away and come back, so the sum takes in all that the prior allows, while that is cheap.
  void cover_prior(const Dist& prior, Window& window) const {
    constexpr double most_cells = 5e5, negligible_log = -40;
    double rows = 0;
    for (const Expr& density : densities_) rows += static_cast<double>(density.size());
    const auto is_left = [](const Expr& log_tail) { return log_tail && log_tail.value() > negligible_log; };
    while (prior.known() && prior.is_normalised() && 3 * rows * window.width() < most_cells) {
      const bool below = window.is_open_below() && is_left(prior.log_cdf(window.low - 1));
      const bool above = window.is_open_above() && is_left(prior.log_sf(window.high));
      if (!below && !above) return;
      window.widen(below, above);
    }
  }

  // Widens each window until its outer eighths hold a negligible share of the weight.
  void cut_tails(const std::vector<Expr>& densities, Op op, double negligible) {
    constexpr double cheap_width = 512, long_width = 1e5;
    for (bool widened = true; widened;) {
      const Solution trial = solve_within(densities, edges(), op);
      const bool is_empty = !(sum(trial.elimination.log_totals()).value() > -infinity);
      widened = false;
      for (std::size_t i = 0; i < open_.size(); ++i) {
        Window& window = windows_[open_[i]];
        // Where it costs little the sum goes on to underflow, so that rare events keep their relative accuracy.
        const bool is_cheap = trial.elimination.sites().count() == 1 && window.width() < cheap_width;
        const double allowed = is_cheap ? 1e-290 : window.width() > long_width ? negligible * 1e3 : negligible;
        const auto holds_weight = [&](std::size_t edge) {
          return is_empty || trial.means[2 * i + edge].range().high > allowed;
        };
        const bool below = window.is_open_below() && holds_weight(0), above = window.is_open_above() && holds_weight(1);
        if (is_empty && window.width() > long_width) continue;  // nothing is possible
        window.widen(below, above);
        widened = widened || below || above;
      }
      has_widened_ = has_widened_ || widened;
    }
  }

  // Auxiliary sites save a long sum, but can tie together what was separate. So plain tables get the first try.
  Solution solve_within(const std::vector<Expr>& densities, const std::vector<Expr>& wanted, Op op) const {
    constexpr double modest_cells = 300'000;
    const std::size_t sites =
        std::accumulate(network_.unknowns.begin(), network_.unknowns.end(), std::size_t{0},
                        [](std::size_t total, const Unknown& u) { return total + u.node.size(); });
    if (sites > 3 && network_.most_sites > 3) {
      for (const TableRules rules : {TableRules{.most_cells = modest_cells},
                                     TableRules{.most_cells = 5 * modest_cells, .with_auxiliaries = true}}) {
        try {
          return eliminate(densities, wanted, op, rules);
        } catch (const TooLarge&) {
          continue;
        }
      }
    }
    return eliminate(densities, wanted, op, {.most_sites = network_.most_sites});
  }

  Solution eliminate(std::vector<Expr> roots, const std::vector<Expr>& wanted, Op op, const TableRules& rules) const {
    Sites sites;
    for (std::size_t k = 0; k < windows_.size(); ++k) sites.add(network_.unknowns[k].node, windows_[k].domain());
    Solution solution{Elimination(std::move(sites))};
    Elimination& elimination = solution.elimination;
    Tabulator tabulator(elimination.sites(), rules);
    const std::size_t densities = roots.size();
    roots.insert(roots.end(), wanted.begin(), wanted.end());
    std::vector<Tables> tables = tabulator.tabulate(roots);
    for (std::size_t k = 0; k < densities; ++k) elimination.add(std::exchange(tables[k], {}));
    for (const Tables& tie : tabulator.ties()) elimination.add(tie);
    std::vector<std::uint32_t> probes;
    for (std::size_t k = densities; k < tables.size(); ++k)
      probes.push_back(elimination.probe(tables[k] = tabulator.packed(tables[k])));
    elimination.run(op, rules);
    for (std::size_t k = 0; k < probes.size(); ++k)
      solution.means.push_back(mean_of(tables[densities + k], elimination.chances(probes[k])));
    return solution;
  }

  static Expr mean_of(const Tables& packed, const Expr& chances) {
    Index owners;
    for (std::uint32_t i = 0; i < packed.size(); ++i) owners.resize(packed.offsets[i + 1], i);
    // Dividing by the total, which is 1 but for rounding, makes a certain event exactly 1.
    const auto each_sum = [&](const Expr& x) { return scatter_add(x, owners, packed.size()); };
    return each_sum(times_or_zero(chances, packed.cells)) / each_sum(chances);
  }

  const Network& network_;
  UnknownSet nodes_;
  std::vector<Expr> priors_, densities_;
  std::vector<Window> windows_;
  std::vector<std::size_t> open_;  // the unbounded unknowns
  bool has_widened_ = false;
};

}  // namespace

bool is_discrete(const Unknown& unknown) {
  return unknown.prior.has_density() && unknown.prior.support().is_discrete();
}

Claim<Solution> solve(const Network& network) { return Solver(network).solve(); }

Claim<Solution> solve_truncated(const Network& network, int doublings) {
  return Solver(network).solve_truncated(doublings);
}

}  // namespace bmod::enumeration
