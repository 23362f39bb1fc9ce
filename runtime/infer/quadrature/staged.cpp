#include "runtime/infer/quadrature/staged.hpp"

#include <algorithm>
#include <bit>

#include "runtime/infer/ellipse.hpp"

namespace bmod::quadrature {
namespace {

constexpr std::size_t most_staged_numbers = 20'000'000, most_staged_elements = 32;
constexpr double most_line_error = 1e-5;

}  // namespace

StagedMean::StagedMean(Space& space, Rules& rules, Expr f, Expr parameter)
    : space_(space), rules_(rules), f_(std::move(f)), parameter_(std::move(parameter)) {
  const Expr regime = regime_of(space, {&f_, 1}, is_smooth_), whole = concat({f_, regime});
  has_regime_ = !regime.known();
  const KeySet varying = dependent_nodes({&whole, 1}, UnknownSet(parameter_));
  // What is only spread out to meet the parameter is kept in its short form.
  const auto varies = [&](const Expr& node) {
    return varying.contains(node.key()) || (node->kind == Kind::gather && node.size() > node.arg(0).size());
  };
  std::vector<Expr> fixed, inputs;
  Substitution cut;
  for (const Expr& node : topological({&whole, 1}, varies)) {
    if (varies(node) || node.known()) continue;
    fixed.push_back(node);
    inputs.push_back(Expr::unknown(combine(node.key(), key_of("staged")), node.size(), node.range()));
    cut.set(node, inputs.back());
  }
  if (fixed.empty()) return;
  fixed_ = concat(std::move(fixed));
  fixed_function_.emplace(space, fixed_);
  inputs.push_back(parameter_);
  const Expr rest = cut(whole);
  rest_.emplace(inputs, std::span(&rest, 1));
}

bool StagedMean::prepare() {
  const Lattice* lattice = rest_ ? rules_.lattice(level_) : nullptr;
  if (!lattice || lattice->points().size() * (fixed_.size() + f_.size()) > most_staged_numbers) return false;
  if (in_lanes_.empty()) in_lanes_ = fixed_function_->in_lanes_at(lattice->points());
  return true;
}

void StagedMean::set_parameter(const Expr& values) {
  for (std::size_t i = 0; i < parameter_.size(); ++i)
    std::fill_n(rest_->input() + (fixed_.size() + i) * lanes, lanes, values.value(i));
}

// `first` is a multiple of the lanes.
std::span<const double> StagedMean::rows_at(std::size_t first, std::size_t count) {
  const std::size_t block = fixed_.size() * lanes, width = rest_->output_size();
  rows_.resize(count * width);
  for (std::size_t done = 0; done < count; done += lanes) {
    poll_interrupt();
    std::copy_n(&in_lanes_[(first + done) / lanes * block], block, rest_->input());
    rest_->run();
    const double* output = rest_->output();
    for (std::size_t lane = 0; lane < std::min(lanes, count - done); ++lane) {
      for (std::size_t i = 0; i < width; ++i) rows_[(done + lane) * width + i] = output[i * lanes + lane];
    }
  }
  return rows_;
}

// For each point, `count` of the outputs from `first` on.
std::vector<double> StagedMean::rest_at(std::span<const Point> points, std::size_t first, std::size_t count) {
  const std::size_t width = fixed_.size();
  if (at_met_.size() > most_staged_numbers) met_.clear(), at_met_.clear();
  std::vector<Point> unmet;
  std::vector<std::size_t> places;
  for (const Point& point : points) {
    const auto [found, is_new] = met_.try_emplace(
        combine(combine(0, std::bit_cast<Key>(point[0])), std::bit_cast<Key>(point[1])), met_.size() * width);
    if (is_new) unmet.push_back(point);
    places.push_back(found->second);
  }
  append_row(at_met_, fixed_function_->at(unmet));
  std::vector<double> inputs, chosen;
  for (const std::size_t place : places) append_row(inputs, std::span(at_met_).subspan(place, width));
  const std::vector<double> rows = rest_->evaluate(inputs, points.size(), parameter_.size());
  for (std::size_t k = 0; k < points.size(); ++k)
    append_row(chosen, row_of(rows, f_.size() + 1, k).subspan(first, count));
  return chosen;
}

std::vector<Sum> StagedMean::at(const Expr& values) {
  if (rest_) set_parameter(values);
  for (; prepare(); ++level_, in_lanes_.clear()) {
    const Lattice& lattice = *rules_.lattice(level_);
    const std::size_t width = f_.size() + 1;
    std::vector<double> regimes(lattice.nodes().size());
    const auto rows = [&](std::size_t first, std::size_t count) {
      const std::span<const double> some = rows_at(first, count);
      for (std::size_t k = 0; k < count; ++k) regimes[first + k] = some[k * width + f_.size()];
      return some;
    };
    // Breaks are rare, and show only once every node has been seen.
    const std::vector<bool> edges = lattice.rough_nodes(regimes);
    std::vector<Sum> sums = lattice.mean(rows, width, edges, is_smooth_);
    const std::vector<bool> rough = lattice.rough_nodes(regimes);
    if (has_breaks(lattice, rough)) break;
    if (rough != edges) sums = lattice.mean(rows, width, rough, is_smooth_);
    sums.pop_back();
    if (std::ranges::all_of(sums, [&](const Sum& sum) { return rules_.is_accurate(sum); })) return sums;
  }
  // Many elements, each cut at the breaks of all the others, are best taken one by one.
  if (rest_ && space_.dimension() == 2 && !rules_.lattice(0) && is_smooth_ && f_.size() <= most_staged_elements) {
    Nested::Integrand integrand{f_.size(),
                                [&](std::span<const Point> points) { return rest_at(points, 0, f_.size()); }};
    if (has_regime_) integrand.regime = [&](std::span<const Point> points) { return rest_at(points, f_.size(), 1); };
    std::vector<Sum> sums = rules_.nested().mean(integrand);
    if (std::ranges::all_of(sums, [](const Sum& sum) { return sum.error <= most_line_error * sum.size; })) return sums;
  }
  return rules_.mean(Substitution(parameter_, values)(f_));
}

}  // namespace bmod::quadrature
