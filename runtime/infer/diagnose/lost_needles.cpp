#include "runtime/infer/diagnose/lost_needles.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

constexpr std::size_t draws_looked_at = 192, least_thin_draws = 6, most_thin_draws = 16, most_elements = 24;
constexpr double thin = 1e-3;        // a scale, over the spread of the location
constexpr double usual_width = 2.5;  // of a peak, in scales

struct Residual {
  Expr gap, part;  // the datum less its location, and that or its size or square

  explicit operator bool() const { return static_cast<bool>(gap); }

  // What the gap is measured in, where `node` is the multiple of `part`.
  Expr scale_in(const Expr& node) const {
    const Expr scale = 1 / abs(Substitution(part, broadcast(1.0, part.size()))(node));
    return part.is(Op::square) ? sqrt(scale / 2) : scale;
  }
};

// The node may be the one over the other, or a multiple of its size or its square. Both are unknown.
Residual residual_in(const Expr& node) {
  const auto is_gap = [&](const Expr& gap) {
    return gap.size() == node.size() &&
           (gap.is(Op::negate) || (gap.is(Op::subtract) && gap.arg(0).known() != gap.arg(1).known()));
  };
  for (std::size_t k = 0; k < (node.is(Op::multiply) ? 2 : node.is(Op::divide) ? 1 : 0); ++k) {
    const Expr &top = node.arg(k), &other = node.arg(1 - k);
    const Expr& bare = top.is(Op::negate) ? top.arg(0) : top.is(Op::multiply) && top.arg(0).known() ? top.arg(1) : top;
    const bool is_even = (bare.is(Op::square) || bare.is(Op::abs)) && is_gap(bare.arg(0));
    if (other.known() || !(is_even || (k == 0 && is_gap(top) && other.range().low >= 0))) continue;
    return is_even ? Residual{bare.arg(0), bare} : Residual{top, top};
  }
  return {};
}

std::vector<Expr> scaled_residuals_of_mixtures(const Expr& log_density) {
  std::vector<Expr> mixtures = topological({&log_density, 1});
  std::erase_if(mixtures, [](const Expr& node) { return node->op != Op::logaddexp; });
  std::vector<Expr> found = topological(mixtures);
  std::erase_if(found, [](const Expr& node) { return !residual_in(node); });
  return found;
}

// The needles of one part of a mixture, as the draws show them.
class Needles {
 public:
  Needles(const Expr& log_likelihood, const Expr& scaled, const Points& draws)
      : log_likelihood_(log_likelihood), scaled_(scaled), draws_(draws) {
    for (std::size_t k = 0, count = std::min(most_elements, scaled.size()); k < count; ++k)
      elements_.push_back(k * scaled.size() / count + k % (scaled.size() / count));
    const Residual residual = residual_in(scaled);
    gaps_ = values_at(narrow(residual.gap, elements_), draws);
    scales_ = values_at(narrow(broadcast(residual.scale_in(scaled), scaled.size()), elements_), draws);
  }

  // What they should add to the mass of the draws, less what the draws show of them, with room for the noise of both.
  double unmet_share() const {
    double total = 0;
    for (std::size_t k = 0; k < elements_.size(); ++k) {
      const Index rows = thin_rows(k);
      if (rows.size() < least_thin_draws) continue;
      const auto met = static_cast<double>(std::ranges::count_if(rows, [&](auto row) { return is_within(row, k); }));
      total += (static_cast<double>(rows.size()) - met) * density_at_datum(k, rows) * gain(k, rows) - 1.5 * met;
    }
    return total / static_cast<double>(draws_.count * elements_.size()) * static_cast<double>(scaled_.size());
  }

 private:
  double gap(std::size_t row, std::size_t k) const { return gaps_[row * elements_.size() + k]; }
  double scale(std::size_t row, std::size_t k) const { return scales_[row * elements_.size() + k]; }
  bool is_within(std::size_t row, std::size_t k) const { return std::abs(gap(row, k)) < 3 * scale(row, k); }

  // Where the part is far narrower than its location is known. It then explains nothing, unless by luck.
  Index thin_rows(std::size_t k) const {
    std::vector<double> gaps;
    for (std::size_t row = 0; row < draws_.count; ++row) {
      if (std::isfinite(gap(row, k))) gaps.push_back(gap(row, k));
    }
    if (gaps.empty()) return {};
    const auto at_rank = [&](std::size_t rank) {
      std::ranges::nth_element(gaps, gaps.begin() + static_cast<std::ptrdiff_t>(rank));
      return gaps[rank];
    };
    const double low = at_rank(gaps.size() / 16), spread = at_rank(gaps.size() * 15 / 16) - low;
    Index rows = consecutive(draws_.count);
    std::erase_if(rows, [&](auto row) { return !(scale(row, k) < thin * spread && std::isfinite(gap(row, k))); });
    return rows;
  }

  // Of the location, by how near a quarter of those draws come.
  double density_at_datum(std::size_t k, const Index& rows) const {
    std::vector<double> distances;
    for (const std::uint32_t row : rows) distances.push_back(std::abs(gap(row, k)));
    std::ranges::sort(distances);
    const double near = distances[distances.size() / 4];
    return distances[0] < near / 2 ? 1 / (8 * near) : 0;
  }

  // A needle's height times its width, over the height beside it: the median over some of the draws.
  double gain(std::size_t k, Index rows) const {
    std::erase_if(rows, [&](auto row) { return is_within(row, k); });
    rows.resize(std::min(rows.size(), most_thin_draws));
    Points some{draws_.nodes, rows.size()};
    for (const std::uint32_t row : rows) append_row(some.values, row_of(draws_.values, draws_.width(), row));
    std::vector<double> is_met(scaled_.size());
    is_met[elements_[k]] = 1;
    const Expr at_needle = Substitution(scaled_, select(Expr(std::move(is_met)), 0.0, scaled_))(log_likelihood_);
    std::vector<double> gains = values_at(at_needle - log_likelihood_, some);
    for (std::size_t j = 0; j < rows.size(); ++j) gains[j] += std::log(usual_width * scale(rows[j], k));
    std::erase_if(gains, [](double x) { return !std::isfinite(x); });
    std::ranges::sort(gains);
    return gains.empty() ? 0 : std::exp(gains[gains.size() / 2]);
  }

  const Expr &log_likelihood_, &scaled_;
  const Points& draws_;
  Index elements_;
  std::vector<double> gaps_, scales_;  // a row for each draw
};

}  // namespace

std::optional<Diagnostic> doubt_about_lost_needles(const Part& part,
                                                   const std::function<Points(std::size_t count)>& draws) {
  constexpr std::size_t most_parts = 16;
  constexpr double least_share = 0.02;
  const Expr log_likelihood = part.log_likelihood();
  const std::vector<Expr> parts = scaled_residuals_of_mixtures(log_likelihood);
  const Points points = parts.empty() ? Points() : draws(draws_looked_at);
  double share = 0;
  for (std::size_t k = 0; k < std::min(parts.size(), most_parts) && points.count > 0; ++k)
    share += Needles(log_likelihood, parts[k], points).unmet_share();
  if (!(share > least_share)) return std::nullopt;
  return Diagnostic{"a part of a mixture can shrink onto a single datum, and the draws miss the mass that lies there",
                    "give its scale a prior that keeps it from 0, such as a LogNormal", part.terms.back().span};
}

}  // namespace bmod
