#include "runtime/infer/quadrature/staged.hpp"

#include <algorithm>

namespace bmod::quadrature {
namespace {

constexpr std::size_t most_staged_numbers = 20'000'000;

}  // namespace

StagedMean::StagedMean(Space& space, Rules& rules, Expr f, Expr parameter)
    : space_(space), rules_(rules), f_(std::move(f)), parameter_(std::move(parameter)) {
  const Expr whole = concat({f_, regime_of(space, {&f_, 1}, is_smooth_)});
  const KeySet varying = dependent_nodes({&whole, 1}, UnknownSet(parameter_));
  const auto varies = [&](const Expr& node) { return varying.contains(node.key()); };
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
  inputs.push_back(parameter_);
  const Expr rest = cut(whole);
  rest_.emplace(inputs, std::span(&rest, 1));
}

bool StagedMean::prepare() {
  const Lattice* lattice = rest_ ? rules_.lattice(level_) : nullptr;
  if (!lattice || lattice->points().size() * (fixed_.size() + f_.size()) > most_staged_numbers) return false;
  if (in_lanes_.empty()) in_lanes_ = Function(space_, fixed_).in_lanes_at(lattice->points());
  return true;
}

void StagedMean::fill_rows(const Expr& values, std::size_t count) {
  const std::size_t block = fixed_.size() * lanes, width = rest_->output_size();
  for (std::size_t i = 0; i < parameter_.size(); ++i)
    std::fill_n(rest_->input() + block + i * lanes, lanes, values.value(i));
  rows_.resize(count * width);
  for (std::size_t first = 0; first < count; first += lanes) {
    poll_interrupt();
    std::copy_n(&in_lanes_[first / lanes * block], block, rest_->input());
    rest_->run();
    const double* output = rest_->output();
    for (std::size_t lane = 0; lane < std::min(lanes, count - first); ++lane) {
      for (std::size_t i = 0; i < width; ++i) rows_[(first + lane) * width + i] = output[i * lanes + lane];
    }
  }
}

std::vector<Sum> StagedMean::at(const Expr& values) {
  for (; prepare(); ++level_, in_lanes_.clear()) {
    const Lattice& lattice = *rules_.lattice(level_);
    fill_rows(values, lattice.nodes().size());
    std::vector<double> regimes;
    for (std::size_t k = f_.size(); k < rows_.size(); k += f_.size() + 1) regimes.push_back(rows_[k]);
    const std::vector<bool> rough = lattice.rough_nodes(regimes);
    if (has_breaks(lattice, rough)) break;
    const std::size_t width = f_.size() + 1;
    const auto rows = [&](std::size_t first, std::size_t count) {
      return std::span<const double>(rows_).subspan(first * width, count * width);
    };
    std::vector<Sum> sums = lattice.mean(rows, width, rough, is_smooth_);
    sums.pop_back();
    if (std::ranges::all_of(sums, [&](const Sum& sum) { return rules_.is_accurate(sum); })) return sums;
  }
  return rules_.mean(Substitution(parameter_, values)(f_));
}

}  // namespace bmod::quadrature
