#include "runtime/infer/quadrature/rules.hpp"

#include <algorithm>
#include <utility>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/quadrature/summits.hpp"

namespace bmod::quadrature {
namespace {

// One dimension is so cheap that it starts finer.
constexpr std::array steps{0.42, 0.27, 0.17, 0.11, 0.06};

struct Tolerances {
  double mass, mean, chance;
};

// A costly density may have too many switches to watch, and then its error is bounded as if it were rough. Nested lines
// are out of reach, so a wider bound must do. It is reported as it is.
constexpr Tolerances tolerances(bool is_costly) {
  return is_costly ? Tolerances{2e-6, 6e-6, 1e-3} : Tolerances{2e-8, 6e-8, 3e-7};
}

constexpr double most_rough_weight = 1e-9;
constexpr std::size_t elements_at_once = 256;
constexpr Sum unknown_sum{0, 0, infinity};

// Nested lines take some 10^5 points. For a density of more operations than this, sampling is quicker.
constexpr double most_operations_for_lines = 100'000;

double operations_in(const Expr& e) {
  constexpr double in_a_special_function = 30;
  double total = 0;
  for (const Expr& node : topological({&e, 1})) {
    if (!node.known()) total += static_cast<double>(node.size()) * (node->special ? in_a_special_function : 1);
  }
  return total;
}

bool is_order(const Expr& f) { return f.is(Op::less) || f.is(Op::less_equal); }

double log_mass_of(const Summit& summit) { return summit.log_density + std::log(summit.scale_x * summit.scale_y); }

// How many times more a summit weighs in a variance than in the mass.
double log_leverage(const Summit& other, const Summit& top) {
  const double x = std::hypot(other.place[0] - top.place[0], other.scale_x) / top.scale_x;
  const double y = std::hypot(other.place[1] - top.place[1], other.scale_y) / top.scale_y;
  return 2 * std::log(std::max({x, y, 1.0}));
}

}  // namespace

bool has_breaks(const Lattice& lattice, const std::vector<bool>& rough) {
  double weight = 0;
  for (std::size_t k = 0; k < rough.size(); ++k) weight += rough[k] ? lattice.nodes()[k].weight : 0;
  return weight > 10 * most_rough_weight;
}

bool Rules::is_accurate(const Sum& mean) const {
  return mean.error <= tolerances(is_costly_).mean * mean.size && std::isfinite(mean.size);
}

bool Rules::is_accurate_chance(const Sum& chance, double level) const {
  return chance.error <= tolerances(is_costly_).chance * std::min(level, std::max(1 - level, 1e-3));
}

Rules::Rules(Space& space)
    : space_(space),
      is_costly_(space.dimension() == 2 && operations_in(space.log_density()) > most_operations_for_lines),
      steps_tried_(space.dimension() == 1 ? 1 : 0) {
  if (space.dimension() == 1) survey_ = survey_of(space);
  Summits found = space.dimension() == 1 ? summits_of(survey_) : find_summits(space);
  summits_ = std::move(found.all);
  has_every_peak_ = found.is_complete;
  if (found.has_dips && !is_costly_) steps_tried_ = steps.size();  // a lattice would step over them
  if (space.dimension() == 1 || summits_.empty()) return;
  const double heaviest = log_mass_of(std::ranges::max(summits_, {}, log_mass_of));
  const auto has_weight = [&](const Summit& summit) { return summit.is_hill && log_mass_of(summit) > heaviest - 16; };
  if (std::ranges::count_if(summits_, has_weight) > most_nested_peaks) has_every_peak_ = false;
}

// On a line a lattice's own check may be 0 by chance, or its step may match a ripple. The next one shows either.
bool Rules::is_confirmed(const Lattice& lattice) {
  constexpr double finest_step = 0.037;
  if (space_.dimension() > 1) return true;
  next_.emplace(space_, summits_[0], steps_tried_ < steps.size() ? steps[steps_tried_] : finest_step);
  return std::abs(next_->log_mass() - lattice.log_mass()) <=
         1e-11 + 3 * (lattice.error() + std::min(next_->error(), 1e-8));
}

const Lattice* Rules::lattice(std::size_t level) {
  const std::size_t step_count = summits_.empty() ? 0 : space_.dimension() == 1 ? steps.size() : steps.size() - 1;
  while (lattices_.size() <= level && steps_tried_ < step_count) {
    Lattice lattice = next_ ? *std::exchange(next_, std::nullopt) : Lattice(space_, summits_[0], steps[steps_tried_]);
    ++steps_tried_;
    const auto is_missed = [&](const Summit& other) {
      return log_mass_of(other) + log_leverage(other, summits_[0]) > lattice.log_mass() - 26 && !lattice.covers(other);
    };
    if (lattice.rough_weight() > most_rough_weight || std::any_of(summits_.begin() + 1, summits_.end(), is_missed)) {
      steps_tried_ = step_count;
    } else if (lattice.error() <= tolerances(is_costly_).mass && is_confirmed(lattice)) {
      lattices_.push_back(std::move(lattice));
    }
  }
  return level < lattices_.size() ? &lattices_[level] : nullptr;
}

const LatticeCdf& Rules::cdf(std::size_t level) { return cdfs_.try_emplace(level, lattices_[level]).first->second; }

bool Rules::lines_agree() {
  const Lattice* first = space_.dimension() == 2 ? lattice(0) : nullptr;
  return !first || std::abs(nested_->log_mass() - first->log_mass()) < 1e-4;
}

Nested& Rules::nested() {
  if (!nested_ && space_.dimension() == 1) nested_.emplace(space_, survey_);
  if (nested_) return *nested_;
  std::array reaches{space_.reach(0), space_.reach(1)};
  nested_.emplace(space_, summits_, reaches);
  if (lines_agree()) return *nested_;
  // Where terms pass 10^11, as under a shape of e^25, their rounding can pass for a peak.
  constexpr double most_e_folds = 25;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const double top = summits_[0].place[axis];
    if (reaches[axis].high <= 1e3) reaches[axis].high = std::min(reaches[axis].high, std::max(top, 0.0) + most_e_folds);
    if (reaches[axis].low >= -1e3) reaches[axis].low = std::max(reaches[axis].low, std::min(top, 0.0) - most_e_folds);
  }
  nested_.emplace(space_, summits_, reaches);
  return *nested_;
}

std::vector<Sum> Rules::mean(const Expr& f) {
  if (f.known() || !lattice(0)) return mean_by_lines(f);
  if (f.is(Op::logical_not) && is_order(f.arg(0))) return mean(less_equal(f.arg(0).arg(1), f.arg(0).arg(0)));
  bool is_broken = false;
  std::vector<Sum> sums = is_order(f) ? chance_by_lattice(f) : mean_by_lattice(f, is_broken);
  Index left = consecutive(f.size());
  std::erase_if(left, [&](std::size_t i) { return sums[i].error < infinity; });
  if (left.empty()) return sums;
  if (is_broken && f.size() > 1) {  // which may be in only some elements
    for (const std::uint32_t i : left) sums[i] = mean(narrow(f, {i}))[0];
    return sums;
  }
  const std::vector<Sum> rest = mean_by_lines(left.size() == f.size() ? f : narrow(f, left));
  for (std::size_t k = 0; k < left.size(); ++k) sums[left[k]] = rest[k];
  return sums;
}

std::vector<Sum> Rules::mean_by_lattice(const Expr& f, bool& is_broken) {
  Regime regime(space_, {&f, 1});
  Function function(space_, f);
  std::vector<Sum> sums(f.size(), unknown_sum);
  const auto sums_by = [&](const Lattice& rule, const std::vector<bool>& rough) {
    std::vector<double> block;
    const auto rows = [&](std::size_t first, std::size_t count) -> std::span<const double> {
      return block = function.at(std::span(rule.points()).subspan(first, count));
    };
    return rule.mean(rows, f.size(), rough, regime.is_complete);
  };
  for (std::size_t level = 0; const Lattice* rule = lattice(level); ++level) {
    const std::vector<bool> rough = rule->rough_nodes(regime);
    is_broken = has_breaks(*rule, rough);
    if (is_broken) break;
    std::vector<Sum> found = sums_by(*rule, rough);
    // On a line the rule's own check is one number, which a small kink can leave at 0 by chance.
    if (const Lattice* finer = space_.dimension() == 1 ? lattice(level + 1) : nullptr) {
      const std::vector<Sum> closer = sums_by(*finer, finer->rough_nodes(regime));
      for (std::size_t i = 0; i < found.size(); ++i)
        found[i].error = std::max(found[i].error, std::abs(closer[i].value - found[i].value));
    }
    bool may_improve = false;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      // What is 0 at every node may be a rare event beyond them.
      if (is_accurate(found[i]) && (found[i].size > 0 || !regime.function)) sums[i] = found[i];
      may_improve = may_improve || (sums[i].error == infinity && found[i].size > 0 && std::isfinite(found[i].size));
    }
    if (!may_improve) break;
  }
  return sums;
}

std::vector<LatticeCdf::Quantity> Rules::quantities(const Expr& e, std::size_t level) {
  const Lattice& rule = lattices_[level];
  Regime regime(space_, {&e, 1});
  if (!regime.is_complete || (!space_.regime().is_complete && !is_costly_)) return {};
  const std::vector<bool> rough = rule.rough_nodes(regime);
  const std::vector<double> rows = Function(space_, e).at(rule.points());
  std::vector<LatticeCdf::Quantity> all;
  for (std::size_t i = 0; i < e.size(); ++i) {
    std::vector<double> column(rough.size());
    for (std::size_t k = 0; k < column.size(); ++k) column[k] = rows[k * e.size() + i];
    all.push_back(cdf(level).quantity(std::move(column), rough));
  }
  return all;
}

std::vector<Sum> Rules::chance_by_lattice(const Expr& comparison) {
  const Expr gap = comparison.arg(0) - comparison.arg(1);
  std::vector<Sum> sums(gap.size(), unknown_sum);
  for (std::size_t first = 0; first < gap.size(); first += elements_at_once) {
    Index left = consecutive(std::min(elements_at_once, gap.size() - first), first);
    for (std::size_t level = 0; !left.empty() && lattice(level); ++level) {
      const std::vector<LatticeCdf::Quantity> gaps =
          quantities(left.size() == gap.size() ? gap : narrow(gap, left), level);
      Index still_left;
      for (std::size_t k = 0; k < gaps.size(); ++k) {
        const Sum chance = cdf(level).below(gaps[k], 0);
        if (is_accurate_chance(chance, chance.value)) {
          sums[left[k]] = chance;
        } else if (chance.value > 1e-5 && chance.error < 1e-2) {
          still_left.push_back(left[k]);
        }
      }
      left = std::move(still_left);
    }
  }
  return sums;
}

std::vector<Sum> Rules::mean_by_lines(const Expr& f) {
  std::vector<Sum> sums;
  if (f.known()) {
    for (const double value : f.values()) sums.push_back({value, std::abs(value)});
    return sums;
  }
  Regime regime(space_, {&f, 1});
  // Together, each element would be cut at the breaks of all the others.
  const std::size_t block = regime.function || !regime.is_complete ? 1 : elements_at_once;
  if (f.size() <= block) {
    Function function(space_, f);
    sums = nested().mean(function, regime);
    for (Sum& sum : sums) sum.error = lines_agree() ? sum.error : infinity;
    return sums;
  }
  for (std::size_t first = 0; first < f.size(); first += block) {
    std::ranges::copy(mean_by_lines(narrow(f, consecutive(std::min(block, f.size() - first), first))),
                      std::back_inserter(sums));
  }
  return sums;
}

}  // namespace bmod::quadrature
