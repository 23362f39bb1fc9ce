#include "runtime/infer/sample/latent/mixture.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/task.hpp"
#include "lang/graph/affine.hpp"
#include "lang/graph/special.hpp"
#include "runtime/infer/sample/latent/structure/monomials.hpp"

namespace bmod::latent {
namespace {

// The mean and the variance of each element, from those of the effects.
struct Combinations {
  Terms offsets, means, variances;
  Expr atoms;  // the first is 1

  static std::optional<Combinations> of(const Expr& e, const Structure& structure, const Triangle& triangle) {
    constexpr double most_pairs = 2e7;
    const std::optional<SparseAffine> form = AffineReader({&structure.effects, 1}).read_sparse(e);
    if (!form || form->linear->entries() == 0) return std::nullopt;
    const Sparse& linear = *form->linear;
    double pairs = 0;
    for (std::size_t i = 0; i < e.size(); ++i) pairs += std::pow(linear.row(i).size(), 2) / 2;
    if (pairs > most_pairs) return std::nullopt;

    Atoms atoms;
    KeyMap<std::uint32_t> numbered{{0, 0}};
    Index used{0};
    const auto number_of = [&](std::uint32_t atom) {
      if (atom == 0) return atom;
      const auto [place, is_new] = numbered.try_emplace(atom, used.size());
      if (is_new) used.push_back(atom);
      return place->second;
    };
    const std::vector<Monomial>&coefficients = atoms.read(linear.values), &offsets = atoms.read(form->offset);
    const Index positions = triangle.positions(structure.effects.size());
    Combinations found;
    for (std::size_t i = 0; i < e.size(); ++i) {
      if (const Monomial offset = offsets[offsets.size() == 1 ? 0 : i]; offset.multiplier != 0)
        found.offsets.terms.push_back({0, number_of(offset.atom), offset.multiplier});
      for (std::size_t a = linear.starts[i]; a < linear.starts[i + 1]; ++a) {
        const Monomial left = coefficients[a];
        found.means.terms.push_back({linear.columns[a], number_of(left.atom), left.multiplier});
        for (std::size_t b = linear.starts[i]; b <= a; ++b) {
          const auto entry = triangle.entry_of(positions, linear.columns[a], linear.columns[b]);
          if (!entry) return std::nullopt;
          found.variances.terms.push_back({*entry, number_of(atoms.product(left.atom, coefficients[b].atom)),
                                           (a == b ? 1 : 2) * left.multiplier * coefficients[b].multiplier});
        }
      }
      for (Terms* sums : {&found.offsets, &found.means, &found.variances}) sums->starts.push_back(sums->terms.size());
    }
    found.atoms = atoms.values(used);
    return found;
  }
};

// Weighted sums of one quantity, which give its mean with the error of a ratio.
struct Average {
  double total = 0, by_square = 0, squares = 0;

  void add(double weight, double x) {
    total += weight * x;
    by_square += weight * weight * x;
    squares += weight * weight * x * x;
  }
};

class NormalMixture {
 public:
  NormalMixture(Marginal& marginal, Combinations combinations, std::span<const double> scales,
                std::span<const double> weights, std::span<const double> levels)
      : marginal_(marginal),
        combinations_(std::move(combinations)),
        atoms_({&marginal.structure().scales, 1}, {&combinations_.atoms, 1}),
        scales_(scales),
        weights_(weights),
        levels_(levels),
        size_(combinations_.means.starts.size() - 1),
        sums_(size_) {
    found_.table.values.resize(size_ * width_);
    found_.table.errors.resize(size_ * width_);
  }

  Marginals sum_up() && {
    // Fewer could not tell their own error. Without scales all the draws are alike.
    const double least_worth = marginal_.dimension() == 0 ? 1 : 48;
    std::size_t count = 0;
    for (double total = 0, squares = 0; count < weights_.size() && total * total <= least_worth * squares; ++count)
      total += weights_[count], squares += weights_[count] * weights_[count];
    while (true) {
      add_moments(std::min((count + lanes - 1) / lanes * lanes, weights_.size()));
      const bool is_last = taken_ == weights_.size();
      found_.unsettled.clear();
      shortfall_ = 0;
      set_moments();
      if (!levels_.empty() && (is_last || found_.unsettled.empty())) set_quantiles();
      if (is_last || found_.unsettled.empty()) break;
      count = static_cast<std::size_t>(std::clamp(1.3 * shortfall_, 1.5, 32.0) * static_cast<double>(taken_));
    }
    std::ranges::sort(found_.unsettled);
    found_.unsettled.erase(std::ranges::unique(found_.unsettled).begin(), found_.unsettled.end());
    return std::move(found_);
  }

 private:
  static constexpr std::size_t tile = 128;
  static constexpr double rounding = 1e-6;  // of an sd: no error is taken to be less

  struct Sums {
    double origin = 0;
    Average first, second;
    double third = 0, fourth = 0;
  };

  // Calls visit(weights, first element, count, means, variances).
  template <typename Visit>
  void for_each_component(std::size_t from, std::size_t to, Visit visit) {
    const std::size_t d = marginal_.dimension();
    for (std::size_t draw = from; draw < to; draw += lanes) {
      task_.reach(draw, to);
      const std::size_t used = std::min(lanes, to - draw);
      const std::span<const double> scales = scales_.subspan(draw * d, used * d);
      const Marginal::Moments moments = marginal_.moments(scales);
      load_rows(scales, d, atoms_.input());
      atoms_.run();
      Cell weights{};
      std::copy_n(&weights_[draw], used, weights.begin());
      const double* const atoms = atoms_.output();
      for (std::size_t first = 0; first < size_; first += tile) {
        const std::size_t count = std::min(tile, size_ - first);
        std::array<Cell, tile> means{}, variances{};
        algebra().add_terms(combinations_.offsets, first, count, atoms, atoms, means.data());
        algebra().add_terms(combinations_.means, first, count, moments.means, atoms, means.data());
        algebra().add_terms(combinations_.variances, first, count, moments.covariances, atoms, variances.data());
        visit(weights, first, count, means.data(), variances.data());
      }
    }
  }

  void add_moments(std::size_t count) {
    for_each_component(
        taken_, count,
        [&](const Cell& weights, std::size_t first, std::size_t elements, const Cell* means, const Cell* variances) {
          const bool is_first = total_ == 0;
          double total = 0;
          for (const double weight : weights) total += weight;
          for (std::size_t i = 0; i < elements; ++i) {
            Sums sums = sums_[first + i];
            for (std::size_t lane = 0; is_first && total > 0 && lane < lanes; ++lane)
              sums.origin += weights[lane] / total * means[i][lane];
            for (std::size_t lane = 0; lane < lanes; ++lane) {
              const double gap = means[i][lane] - sums.origin, variance = variances[i][lane];
              sums.first.add(weights[lane], gap);
              sums.second.add(weights[lane], gap * gap + variance);
              sums.third += weights[lane] * gap * (gap * gap + 3 * variance);
              sums.fourth += weights[lane] * (gap * gap * (gap * gap + 6 * variance) + 3 * variance * variance);
            }
            sums_[first + i] = sums;
          }
          if (first + elements < size_) return;
          total_ += total;
          for (const double weight : weights) squared_weights_ += weight * weight;
        });
    taken_ = count;
  }

  double error_of(const Average& average) const {
    const double mean = average.total / total_;
    return std::sqrt(std::max(average.squares - mean * (2 * average.by_square - mean * squared_weights_), 0.0)) /
           total_;
  }

  // An answer passes if its error is that of enough independent draws, each of which has the error `spread`.
  void set(std::size_t i, std::size_t column, double value, double error, double spread) {
    found_.table.values[i * width_ + column] = value;
    found_.table.errors[i * width_ + column] = error;
    const double shortfall = least_ess * (error / spread) * (error / spread);
    if (shortfall <= 1) return;
    shortfall_ = std::fmax(shortfall_, shortfall);
    found_.unsettled.push_back(i);
  }

  void set_moments() {
    for (std::size_t i = 0; i < size_; ++i) {
      const auto& [origin, first, second, third, fourth] = sums_[i];
      const double shift = first.total / total_, sd = std::sqrt(second.total / total_ - shift * shift);
      set(i, 0, origin + shift, error_of(first) + rounding * sd, sd);
      set(i, 1, sd, error_of(second) / (2 * sd) + rounding * sd, sd / std::sqrt(2));
    }
  }

  // By the series of Cornish and Fisher. False if the mixture is too unlike one Normal for that.
  bool set_quantiles_by_moments(std::size_t i, std::span<const double> scores) {
    constexpr double nearly_normal = 0.1;
    const Sums& sums = sums_[i];
    const double mean = found_.table.values[i * width_], sd = found_.table.values[i * width_ + 1];
    const double shift = mean - sums.origin, second = sums.second.total / total_, third = sums.third / total_;
    const double skew = (third - shift * (3 * second - 2 * shift * shift)) / (sd * sd * sd);
    const double excess =
        (sums.fourth / total_ - shift * (4 * third - shift * (6 * second - 3 * shift * shift))) / (sd * sd * sd * sd) -
        3;
    const double departure = skew * skew + std::abs(excess);
    if (!(departure < nearly_normal)) return false;
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const double z = scores[k], squared = z * z;
      const double score =
          z + skew * (squared - 1) / 6 + z * (excess * (squared - 3) / 24 - skew * skew * (2 * squared - 5) / 36);
      const double left_out = 0.02 * (1 + squared) * (1 + squared) * departure * std::sqrt(departure) * sd;
      found_.table.values[i * width_ + 2 + k] = mean + sd * score;
      found_.table.errors[i * width_ + 2 + k] =
          found_.table.errors[i * width_] + std::abs(z) * found_.table.errors[i * width_ + 1] + left_out;
    }
    return true;
  }

  void set_quantiles() {
    std::vector<double> scores;
    for (const double level : levels_) scores.push_back(special::normal_quantile(level));
    Index others;
    for (std::uint32_t i = 0; i < size_; ++i) {
      if (!set_quantiles_by_moments(i, scores)) others.push_back(i);
    }
    if (!others.empty()) solve_for_quantiles(others, scores);
  }

  // By Newton's method from the quantiles of one Normal, in all these elements at once.
  void solve_for_quantiles(const Index& elements, std::span<const double> scores) {
    constexpr int most_rounds = 8;
    constexpr double last_step = 0.08;  // in sds
    const std::size_t count = levels_.size();
    std::vector<double> places(elements.size() * count), steps(places.size());
    const auto moment = [&](std::size_t k, std::size_t which) {
      return found_.table.values[elements[k / count] * width_ + which];
    };
    for (std::size_t k = 0; k < places.size(); ++k) places[k] = moment(k, 0) + moment(k, 1) * scores[k % count];
    std::vector<CdfSums> sums;
    const auto add = [&](const Cell& weights, std::size_t first, std::size_t length, const Cell* means,
                         const Cell* variances) {
      for (std::size_t k = std::ranges::lower_bound(elements, first) - elements.begin();
           k < elements.size() && elements[k] < first + length; ++k) {
        const std::size_t i = elements[k] - first;
        algebra().add_cdfs(means[i], variances[i], weights, levels_, &places[k * count], &sums[k * count]);
      }
    };
    bool is_far = true;
    for (int round = 0; round < most_rounds && std::exchange(is_far, false); ++round) {
      sums.assign(places.size(), {});
      for_each_component(0, taken_, add);
      for (std::size_t k = 0; k < places.size(); ++k) {
        const double level = levels_[k % count], excess = sums[k].excess / total_, density = sums[k].density / total_;
        double step = -excess / density;
        if (std::abs(excess) > 0.05 * std::min(level, 1 - level)) {
          const double score = special::normal_quantile(std::clamp(level + excess, 1e-6, 1 - 1e-6));
          step = (scores[k % count] - score) * std::exp(-score * score / 2 - special::log_sqrt_two_pi) / density;
        }
        places[k] += std::clamp(step, -moment(k, 1), moment(k, 1));
        // Where the mixture has a sharp peak, its own width counts and not the sd.
        steps[k] = std::abs(step) * std::max(1 / moment(k, 1), 2.5 * density);
        is_far = is_far || steps[k] > last_step;
      }
    }
    for (std::size_t k = 0; k < places.size(); ++k) {
      const double level = levels_[k % count], density = sums[k].density / total_;
      const double width = std::min(moment(k, 1), 0.4 / density);
      const double left = steps[k] <= last_step ? (steps[k] * steps[k] + rounding) * width : infinity;
      set(elements[k / count], 2 + k % count, places[k],
          std::hypot(std::sqrt(sums[k].squares) / total_ / density, left), std::sqrt(level * (1 - level)) / density);
    }
  }

  Marginal& marginal_;
  Combinations combinations_;
  Program atoms_;
  std::span<const double> scales_, weights_, levels_;
  std::size_t size_, width_ = 2 + levels_.size();
  Task task_{"summing up"};

  std::vector<Sums> sums_;
  std::size_t taken_ = 0;
  double total_ = 0, squared_weights_ = 0;  // of those
  double shortfall_ = 0;                    // how many times as many the worst answer needs
  Marginals found_;
};

}  // namespace

std::optional<Marginals> mixture_marginals(Marginal& marginal, const Expr& e, std::span<const double> scales,
                                           std::span<const double> weights, std::span<const double> levels) {
  constexpr double least_tail = 1e-3;  // beyond which rare values of the scales may rule
  if (std::ranges::any_of(levels, [](double level) { return !(std::min(level, 1 - level) >= least_tail); })) return {};
  std::optional<Combinations> combinations = Combinations::of(e, marginal.structure(), marginal.triangle());
  if (!combinations) return std::nullopt;
  return NormalMixture(marginal, std::move(*combinations), scales, weights, levels).sum_up();
}

}  // namespace bmod::latent
