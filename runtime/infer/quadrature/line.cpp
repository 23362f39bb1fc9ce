#include "runtime/infer/quadrature/line.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "lang/graph/math.hpp"

namespace bmod::quadrature {
namespace {

constexpr double negligible = 1e-14;
constexpr double largest = std::numeric_limits<double>::max() / 1e8;  // stands for an overflow, and can still be summed

Sum weighted(Sum f, double density) {
  if (density == 0 || (std::isnan(f.value) && density < negligible)) return {};
  // Where the integrand overflows or the density is about to underflow, a tail that seems to end may not.
  const bool is_cut_short = f.size >= largest || density < 1e-200;
  const double size = density * std::min(f.size, largest);
  return {density * std::clamp(f.value, -largest, largest), size,
          is_cut_short ? size : density * std::min(f.error, largest)};
}

void add_to(Sum& total, const Sum& term) {
  total.value += term.value;
  total.size += term.size;
  total.error += term.error;
}

}  // namespace

// One integral, on its own copy of the panels.
class Line::Integration {
 public:
  Integration(const Line& line, const LineIntegrand& f)
      : line_(line), f_(f), room_(line.effort_.most_panels + 2 * line.panels_.size()) {
    std::vector<double> places;
    for (const Panel& panel : line.panels_) places.push_back(line.place(panel.from));
    places.push_back(line.place(line.panels_.back().to));
    at_edges_ = f.at(places);
    if (f.regime) cut_at_breaks();
  }

  std::vector<Sum> run() {
    open_panels();
    while (refine()) {
    }
    std::vector<Sum> sums = totals();
    for (const Piece& piece : pieces_) {
      for (std::size_t i = 0; i < f_.width; ++i) sums[i].error += piece.rule_errors[i];
    }
    return sums;
  }

  // What lies beyond the outer panels, if it goes on falling as it does across them.
  double beyond(std::size_t i) const {
    const auto tail = [&](const Panel& panel, std::size_t outer, double at_outer, std::size_t inner, double at_inner) {
      const double last = weighted(at_edges_[outer * f_.width + i], at_outer).size;
      const double fall =
          std::log(weighted(at_edges_[inner * f_.width + i], at_inner).size / last) / (panel.to - panel.from);
      return last > 0 ? last / (fall > 1e-3 ? fall : 1e-3) : 0;
    };
    const Panel &first = line_.panels_.front(), &last = line_.panels_.back();
    const std::size_t count = line_.panels_.size();
    return tail(first, 0, first.density_from, 1, first.density_to) +
           tail(last, count, last.density_to, count - 1, last.density_from);
  }

  // The panels as they were refined, with those that were never opened.
  std::vector<Panel> panels() const {
    std::vector<Panel> all;
    for (const Piece& piece : pieces_) {
      all.push_back(piece.panel);
      all.back().mass = piece.sums[0].value;
    }
    for (const std::size_t k : closed_) all.push_back(line_.panels_[k]);
    std::ranges::sort(all, {}, &Panel::from);
    return all;
  }

 private:
  struct Piece {
    Panel panel;
    std::vector<Sum> sums;  // with only the errors that the integrand brought
    std::vector<double> rule_errors;
    bool is_final = false;
  };

  void cut_at_breaks() {
    constexpr int looks = 8;  // in a panel that has mass
    std::vector<double> places, priorities;
    for (const Panel& panel : line_.panels_) {
      for (int k = 0; k < (panel.is_filled ? looks : 1); ++k)
        places.push_back(line_.place(std::lerp(panel.from, panel.to, 1.0 * k / looks)));
      priorities.resize(places.size(), panel.mass);
    }
    places.push_back(line_.place(line_.panels_.back().to));
    priorities.push_back(0);
    const auto breaks = find_breaks(f_.regime, places, priorities, line_.effort_.most_breaks);
    for (const auto& sides : breaks) cuts_.push_back(line_.variable(sides[1]));
    std::ranges::sort(cuts_);
    room_ += 2 * cuts_.size();
    if (breaks.size() >= line_.effort_.most_breaks) measure_jumps(breaks);
  }

  void measure_jumps(std::span<const std::array<double, 2>> breaks) {
    jumps_.resize(f_.width);
    for (const auto& sides : breaks) {
      const std::vector<Sum> found = f_.at(sides);
      for (std::size_t i = 0; i < f_.width; ++i)
        jumps_[i] = std::fmax(jumps_[i], std::abs(found[f_.width + i].value - found[i].value));
    }
  }

  // Where the breaks were too many to find, a piece that seems level may hold windows between its nodes.
  double unseen_windows(std::span<const double> places, std::span<const Sum> found, std::size_t i) const {
    constexpr double widest_unseen = 0.125;
    const auto is_level = [&](std::size_t j) { return found[j * f_.width + i].value == found[i].value; };
    if (jumps_.empty() || !std::ranges::all_of(consecutive(places.size()), is_level)) return 0;
    const std::vector<double> regimes = f_.regime(places);
    return std::ranges::adjacent_find(regimes, std::not_equal_to()) == regimes.end() ? 0 : widest_unseen * jumps_[i];
  }

  std::span<const double> cuts_in(const Panel& panel) const {
    const auto first = std::ranges::upper_bound(cuts_, panel.from);
    return {first, std::lower_bound(first, cuts_.end(), panel.to)};
  }

  void open(Panel panel) {
    for (const double cut : cuts_in(panel)) {
      pieces_.push_back(integrated({panel.from, cut, panel.density_from, 0}, true));
      panel = {cut, panel.to, 0, panel.density_to};
    }
    pieces_.push_back(integrated(panel));
  }

  // Those with mass first, and then any other whose ends show that it may add something.
  void open_panels() {
    const std::vector<Panel>& panels = line_.panels_;
    const auto height = [&](std::size_t k) { return std::max(panels[k].density_from, panels[k].density_to); };
    for (std::size_t k = 0; k < panels.size(); ++k) {
      if (panels[k].is_filled || height(k) > 1e-3) {
        open(panels[k]);
      } else {
        closed_.push_back(k);
      }
    }
    std::ranges::stable_sort(closed_, std::greater<>(), height);
    std::vector<Sum> sums = totals();
    std::erase_if(closed_, [&](std::size_t k) {
      const double most = height(k) * (panels[k].to - panels[k].from);
      bool matters = most > 0 && !cuts_in(panels[k]).empty();
      for (std::size_t i = 0; i < f_.width && !matters; ++i) {
        matters = most * std::fmax(at_edges_[k * f_.width + i].size, at_edges_[(k + 1) * f_.width + i].size) >
                  negligible * sums[i].size;
      }
      if (matters) {
        open(panels[k]);
        sums = totals();
      }
      return matters;
    });
  }

  Piece integrated(Panel panel, bool is_cut = false) const {
    const PanelRule& rule = PanelRule::get();
    const double half = (panel.to - panel.from) / 2;
    PanelRule::Values places{}, values{};
    for (std::size_t j = 0; j < rule.size; ++j) places[j] = line_.place(panel.from + half * (1 + rule.nodes[j]));
    if (!std::exchange(panel.is_filled, true)) std::ranges::copy(line_.densities_at(places), panel.densities.begin());
    Piece piece{panel, std::vector<Sum>(f_.width), std::vector<double>(f_.width)};
    if (std::ranges::max(panel.densities) == 0) return piece;
    const std::vector<Sum> found = f_.at(places);
    for (std::size_t i = 0; i < f_.width; ++i) {
      for (std::size_t j = 0; j < rule.size; ++j) {
        const Sum term = weighted(found[j * f_.width + i], panel.densities[j] * half);
        values[j] = term.value;
        piece.sums[i].size += rule.weights[j] * term.size;
        piece.sums[i].error += rule.weights[j] * term.error;
      }
      piece.sums[i].value = rule.integral(values);
      piece.rule_errors[i] = rule.error(values);
      if (const double unseen = unseen_windows(places, found, i); unseen > 0)
        piece.sums[i].error += unseen * half * rule.integral(panel.densities);
      // Rounding moves the ends, which matters to a narrow window.
      const double moved = std::min(2e-16 * std::abs(line_.centre_) / line_.scale_ / half, 1.0);
      piece.sums[i].error += is_cut ? 2 * moved * std::abs(values.back()) : 0;
    }
    return piece;
  }

  std::vector<Sum> totals() const {
    std::vector<Sum> sums(f_.width);
    for (const Piece& piece : pieces_) {
      for (std::size_t i = 0; i < f_.width; ++i) add_to(sums[i], piece.sums[i]);
    }
    return sums;
  }

  // The largest error that halving could reduce, relative to the whole integral.
  static double badness(const Piece& piece, std::span<const Sum> sums) {
    double worst = 0;
    for (std::size_t i = 0; i < sums.size() && !piece.is_final; ++i) {
      if (piece.rule_errors[i] > piece.sums[i].error / 4) worst = std::fmax(worst, piece.rule_errors[i] / sums[i].size);
    }
    return worst;
  }

  bool refine() {
    const std::vector<Sum> sums = totals();
    std::vector<double> errors;
    for (const Piece& piece : pieces_) errors.push_back(badness(piece, sums));
    if (errors.empty()) return false;
    const double threshold = std::max(line_.effort_.tolerance / 2 + line_.noise_ / 8, std::ranges::max(errors) / 100);
    const std::size_t before = pieces_.size();
    for (std::size_t k = 0; k < before && pieces_.size() < room_; ++k) {
      if (errors[k] <= threshold) continue;
      const Panel whole = pieces_[k].panel;
      const double middle = (whole.from + whole.to) / 2;
      Piece left = integrated({whole.from, middle, whole.density_from, 0}),
            right = integrated({middle, whole.to, 0, whole.density_to});
      // Halving cures a smooth integrand, and leaves a break in one half. What stays in both is noise.
      const bool is_noise = errors[k] < 1e-7 && std::min(badness(left, sums), badness(right, sums)) > errors[k] / 8;
      const bool is_tiny = line_.place(whole.to) - line_.place(whole.from) < 1e-13 * std::abs(line_.place(middle)) ||
                           whole.to - whole.from < 1e-13 * std::abs(middle);
      left.is_final = right.is_final = is_noise || is_tiny;
      pieces_[k] = std::move(left);
      pieces_.push_back(std::move(right));
    }
    return pieces_.size() > before;
  }

  const Line& line_;
  const LineIntegrand& f_;
  std::size_t room_;  // for pieces
  std::vector<Sum> at_edges_;
  std::vector<double> cuts_;
  std::vector<double> jumps_;  // the largest of each integrand, if some breaks were not found
  std::vector<Piece> pieces_;
  std::vector<std::size_t> closed_;
};

Line::Line(Along log_density, const Survey& survey, const Effort& effort)
    : log_density_(std::move(log_density)), effort_(effort) {
  if (survey.peaks.empty()) return;
  centre_ = survey.peaks[0].place;
  scale_ = survey.peaks[0].scale;
  top_ = survey.peaks[0].log_density;
  noise_ = 4e-16 * (8 + std::abs(top_) + std::abs(centre_) / scale_);
  log_mass_ = top_ + std::log(scale_);
  error_ = 1;
  if (!(noise_ < 1e-2)) return;  // rounding hides the shape, so the height and the width of the peak must do

  lay_panels(survey);
  const LineIntegrand one{1, [](std::span<const double> places) { return std::vector<Sum>(places.size(), {1, 1, 0}); }};
  Integration integration(*this, one);
  const Sum total = integration.run()[0];
  const double beyond = integration.beyond(0);
  panels_ = integration.panels();
  if (!(total.value > 0 && total.value < infinity)) return;
  mass_ = total.value;
  log_mass_ += std::log(mass_);
  error_ = (total.error + beyond) / mass_ + noise_;
  falls_off_ = beyond < 0.1 * mass_;
}

std::vector<double> Line::densities_at(std::span<const double> places) const {
  std::vector<double> values = log_density_(places);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double z = (places[i] - centre_) / scale_;
    values[i] = std::exp(values[i] - top_) * (std::abs(z) < 1e8 ? std::sqrt(1 + z * z) : std::abs(z));
  }
  return values;
}

void Line::lay_panels(const Survey& survey) {
  std::vector<double> places = survey.breaks;
  const auto add_rungs = [&](const Peak& peak, std::initializer_list<double> rungs) {
    for (const double sds : rungs)
      places.insert(places.end(), {peak.place - sds * peak.scale, peak.place + sds * peak.scale});
  };
  add_rungs(survey.peaks[0], {0, 1.8, 4, 6.5, 10, 18, 40, 150, 1e3, 1e5, 1e9, 1e17, 1e33, 1e65});
  for (const Peak& peak : std::span(survey.peaks).subspan(1)) add_rungs(peak, {0, 4, 12, 1e3});
  for (const Peak& dip : survey.dips) add_rungs(dip, {0, 3, 30, 1e3});
  std::erase_if(places, [&](double u) { return !(u > survey.extent.low && u < survey.extent.high); });
  places.insert(places.end(), {survey.extent.low, survey.extent.high});
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());

  // At a break the density is that of the higher side.
  std::vector<double> densities = densities_at(places);
  if (!survey.breaks.empty()) {
    std::vector<double> before = places;
    for (std::size_t k = 1; k + 1 < places.size(); ++k) before[k] -= 1e-6 * (places[k] - places[k - 1]);
    std::ranges::transform(densities, densities_at(before), densities.begin(),
                           [](double a, double b) { return std::max(a, b); });
  }
  for (std::size_t k = 0; k + 1 < places.size(); ++k)
    panels_.push_back({variable(places[k]), variable(places[k + 1]), densities[k], densities[k + 1]});
}

std::vector<Sum> Line::mean(const LineIntegrand& f) const {
  if (mass_ == 0) {
    std::vector<Sum> at_peak = f.at({&centre_, 1});
    for (Sum& sum : at_peak) sum.error += sum.size;
    return at_peak;
  }
  Integration integration(*this, f);
  std::vector<Sum> sums = integration.run();
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const Sum& sum = sums[i];
    sums[i] = {sum.value / mass_, sum.size / mass_, (sum.error + integration.beyond(i) + error_ * sum.size) / mass_};
  }
  return sums;
}

// A panel by its mass, and then rejection from the polynomial through its nodes.
double Line::draw(Rng& rng) const {
  if (mass_ == 0) return centre_;
  double target = rng.uniform() * mass_;
  auto panel = std::ranges::find_if(panels_, [&](const Panel& p) { return (target -= p.mass) < 0; });
  if (panel == panels_.end()) panel = std::ranges::max_element(panels_, {}, &Panel::mass);
  const double bound = 1.25 * std::ranges::max(panel->densities);
  while (true) {
    const double share = rng.uniform();
    if (rng.uniform() * bound < PanelRule::get().interpolate(panel->densities, 2 * share - 1))
      return place(std::lerp(panel->from, panel->to, share));
  }
}

std::vector<std::array<double, 2>> Line::nodes() const {
  if (mass_ == 0) return {{centre_, 1}};
  const PanelRule& rule = PanelRule::get();
  std::vector<std::array<double, 2>> all;
  for (const Panel& panel : panels_) {
    const double half = (panel.to - panel.from) / 2;
    for (std::size_t j = 0; j < rule.size; ++j) {
      const double weight = rule.weights[j] * panel.densities[j] * half / mass_;
      if (weight > negligible) all.push_back({place(panel.from + half * (1 + rule.nodes[j])), weight});
    }
  }
  return all;
}

}  // namespace bmod::quadrature
