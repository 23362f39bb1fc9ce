#include "runtime/infer/reduce/enumeration/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/enumeration/window.hpp"

namespace bmod {
namespace enumeration {
namespace {

// The log chances of 0, 1, 2, ...
using LogChances = std::vector<double>;

// What an element adds to the sum at each of its values, above the least that it can add.
struct Addend {
  std::vector<double> steps, log_chances;
  double reach() const { return std::ranges::max(steps); }
};

LogChances with_addend(const LogChances& sums, const Addend& addend) {
  LogChances next(sums.size() + static_cast<std::size_t>(addend.reach()), -infinity);
  for (std::size_t v = 0; v < addend.steps.size(); ++v) {
    double* to = &next[static_cast<std::size_t>(addend.steps[v])];
    for (std::size_t s = 0; s < sums.size() && addend.log_chances[v] > -infinity; ++s)
      to[s] = apply(Op::logaddexp, to[s], sums[s] + addend.log_chances[v]);
  }
  return next;
}

std::vector<double> whole_numbers(double first, std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// The terms of a node that is one sum, or no expression.
Expr terms_of_sum(const Expr& node) {
  if (node.size() != 1) return {};
  if (node->kind == Kind::matmul) return node.arg(0) * node.arg(1);
  return node->kind == Kind::reduce && node->op == Op::add ? node.arg(0) : Expr();
}

class Convolution {
 public:
  // Nothing if variable elimination, which is exact for every element too, needs fewer than `least_cells`.
  static std::optional<Convolution> of(const Unknown& array, std::span<const Expr> roots, double least_cells) {
    constexpr std::size_t least_elements = 4, most_values = 2000;
    if (array.node.size() < least_elements || !has_discrete_prior(array)) return std::nullopt;
    const Dist& prior = array.prior;
    if (prior.width != 1 || !prior.known() || !prior.has_density() || !prior.is_normalised() || is_unbounded(array))
      return std::nullopt;
    const Window window(array);
    if (window.support.values.empty() && window.width() > most_values) return std::nullopt;
    const KeySet dependent = dependent_nodes(roots, UnknownSet(array.node));
    for (const Expr& node : topological(roots)) {
      const Expr terms = dependent.contains(node.key()) ? terms_of_sum(node) : Expr();
      if (!terms) continue;
      const Substitution hidden(node, Expr::unknown(node.key(), 1));
      const auto sees_more = [&](const Expr& root) { return depends_on(hidden(root), array.node); };
      if (unknowns_in(terms).size() > 1 || std::ranges::any_of(roots, sees_more)) break;
      Convolution found(array, node, window.domain());
      if (found.tabulate(terms) && found.convolve(least_cells)) return found;
      break;
    }
    return std::nullopt;
  }

  const Expr& sum_node() const { return sum_; }

  Unknown total() const {
    const LogChances& all = tails_.back();
    Unknown total = stand_in(sum_.key(), least_, all.size());
    total.prior = make_choice(whole_numbers(least_, all.size()), Expr(all));
    return total;
  }

  void recover(const Expr& total, Reduction& reduction) const {
    Expr left = total - least_;
    std::vector<Expr> ranks;
    for (std::size_t i = 0; i < addends_.size(); ++i) {
      const Expr steps(addends_[i].steps), after = pick(Expr(tails_[addends_.size() - 1 - i]), left - steps);
      Unknown rank = stand_in(combine(sum_.key(), i), 0, domain_.size());
      rank.prior = make_choice(whole_numbers(0, domain_.size()),
                               Expr(addends_[i].log_chances) + select(less(-infinity, after), after, -infinity));
      left = left - pick(steps, ranks.emplace_back(rank.node));
      reduction.conditionals.push_back(std::move(rank));
    }
    for (Expr& rank : ranks) rank = pick(domain_, rank);
    reduction.definitions.emplace_back(array_.node, concat(std::move(ranks)));
  }

  std::string in_words() const {
    return fmt::format("`{}` enters only through a sum of {} independent terms: its {} values are found by convolution",
                       array_.name, addends_.size(), tails_.back().size());
  }

 private:
  Convolution(Unknown array, Expr sum, Expr domain)
      : array_(std::move(array)), sum_(std::move(sum)), domain_(std::move(domain)), addends_(array_.node.size()) {}

  Unknown stand_in(Key key, double first, std::size_t count) const {
    const Range range{first, first + static_cast<double>(count - 1), true};
    return {.node = Expr::unknown(combine(key, key_of("convolved")), 1, range),
            .name = array_.name,
            .span = array_.span,
            .scope = array_.scope,
            .role = Unknown::Role::internal};
  }

  // False unless each term is a whole number that rests on one element.
  bool tabulate(const Expr& terms) {
    const std::size_t n = addends_.size();
    const std::optional<Index> owner = owners(terms, array_.node);
    if (!owner) return false;
    for (const double value : domain_.values()) {
      const Expr all = broadcast(value, n), log_chances = array_.prior.log_density(all);
      const Expr added = scatter_add(Substitution(array_.node, all)(terms), *owner, n + 1);
      if (!both(equal(added, floor(added)), less(abs(added), 1e9)).is_all(1)) return false;
      least_ = added.value(n);
      for (std::size_t i = 0; i < n; ++i) {
        addends_[i].steps.push_back(added.value(i));
        addends_[i].log_chances.push_back(log_chances.value(i));
      }
    }
    for (Addend& addend : addends_) {
      const double least = std::ranges::min(addend.steps);
      for (double& step : addend.steps) step -= least;
      least_ += least;
    }
    return true;
  }

  bool convolve(double least_cells) {
    constexpr double most_work = 5e7;
    const auto values = static_cast<double>(domain_.size());
    double sums = 1, work = 0, cells = 0;
    for (const Addend& addend : addends_) {
      sums += addend.reach();
      work += sums * values;
      cells += sums * sums * values;
    }
    if (cells < least_cells || work > most_work) return false;
    tails_ = {{0.0}};
    for (auto addend = addends_.rbegin(); addend != addends_.rend(); ++addend) {
      poll_interrupt();
      tails_.push_back(with_addend(tails_.back(), *addend));
    }
    return true;
  }

  Unknown array_;
  Expr sum_, domain_;
  std::vector<Addend> addends_;
  double least_ = 0;               // of the sum
  std::vector<LogChances> tails_;  // of the sum of the last 0, 1, 2, ... addends
};

}  // namespace
}  // namespace enumeration

Reduction convolve_sums(const Part& part) {
  constexpr double least_cells = 1.5e6;
  Reduction reduction;
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    const Part& now = reduction.removed_any() ? reduction.rest : part;
    if (!is_label_array(now.unknowns[k]) || now.unknowns[k].node.size() == 1) continue;
    const auto found = enumeration::Convolution::of(now.unknowns[k], now.expressions(), least_cells);
    if (!found) continue;
    const Unknown total = found->total();
    const Substitution summed(found->sum_node(), total.node);
    reduction.rest = now.rewritten(std::cref(summed));
    reduction.rest.unknowns[k] = total;
    found->recover(total.node, reduction);
    reduction.working.emplace_back([words = found->in_words()] { return std::vector{words}; });
  }
  return reduction;
}

void convolve_sums(Expr& f, std::vector<Unknown>& discrete) {
  constexpr double least_cells = 1e5;
  for (Unknown& array : discrete) {
    if (array.node.size() == 1) continue;
    const auto found = enumeration::Convolution::of(array, Integrand{f, discrete}.roots(), least_cells);
    if (!found) continue;
    array = found->total();
    const Substitution summed(found->sum_node(), array.node);
    f = summed(f);
    for (Unknown& other : discrete) other.prior = other.prior.rewritten(std::cref(summed));
  }
}

}  // namespace bmod
