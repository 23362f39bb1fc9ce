#include "runtime/infer/diagnose/lines.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"

namespace bmod::lines {
namespace {

Expr log_density_of(Part part) {
  std::erase_if(part.unknowns, [](const Unknown& unknown) { return !unknown.prior.has_density(); });
  return part.log_prior() + part.log_likelihood();
}

Row moved_by(Row row, const Row& direction, double steps) {
  for (std::size_t i = 0; i < row.size(); ++i) row[i] += steps * direction[i];
  return row;
}

std::vector<Rung> rungs_at(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Move> moves,
                           std::span<const double> doublings) {
  constexpr double deepest = -1e9, least_gap = 1e-11;  // past these, rounding hides a slope
  std::vector<Row> rows{start};
  std::vector<double> log_widths{0}, log_spreads;
  for (const Move& move : moves) log_spreads.push_back(std::log(cloud.spread(move.column)));
  for (const double power_of_two : doublings) {
    Row row = start;
    double log_width = 0;
    for (std::size_t k = 0; k < moves.size(); ++k) {
      const Move& move = moves[k];
      const double offset = move.offset * std::exp2(move.power * power_of_two);
      row[move.column] =
          move.origin + (move.power > 0 && is_whole(move.offset) ? std::round(offset) : offset);  // a count stays one
      const double gap = std::abs(row[move.column] - move.origin);
      log_width += gap > least_gap * std::abs(move.origin) ? std::log(gap) - log_spreads[k] : not_a_number;
    }
    if (!std::isfinite(log_width)) break;
    rows.push_back(std::move(row));
    log_widths.push_back(log_width);
  }
  std::vector<Rung> rungs;
  double at_start = 0;
  for (std::size_t first = 0; first < rows.size(); first += lanes) {
    std::vector<Reading> readings = reader.at(std::span(rows).subspan(first, std::min(lanes, rows.size() - first)));
    if (first == 0) at_start = readings[0].log_density;
    for (std::size_t k = first == 0 ? 1 : 0; k < readings.size(); ++k) {
      const double depth = readings[k].log_density -= at_start;
      if (!(depth > deepest && depth < infinity)) return rungs;
      rungs.push_back(
          {doublings[first + k - 1], depth + log_widths[first + k], readings[k], std::move(rows[first + k])});
    }
  }
  return rungs;
}

}  // namespace

Cloud::Cloud(const Part& part, const Points& points, std::span<const double> weights)
    : points(points), weights_(weights), width_(points.width()) {
  constexpr std::size_t enough = 1000;
  for (std::size_t i = 0; i < points.count; ++i) {
    if (weight(i) > 0) rows.push_back(i);
    if (weight(i) * static_cast<double>(points.count) > 0.05 && likely.size() < enough) likely.push_back(i);
  }
  std::unordered_map<Key, const Unknown*> by_key;
  for (const Unknown& unknown : part.unknowns) {
    by_key[unknown.node.key()] = &unknown;
    if (unknown.prior.has_density()) continue;
    held_.insert(unknown.node);
    for (const Expr& parent : unknowns_in(unknown.prior.expressions())) held_.insert(parent);
  }
  for (std::size_t column = 0; const Expr& node : points.nodes) {
    if (const auto found = by_key.find(node.key()); found != by_key.end() && !held_.contains(node)) {
      starts_.emplace_back(found->second, column);
      const bool moves = found->second->prior.support().is_continuous();
      for (std::size_t i = 0; moves && i < node.size(); ++i) continuous_.push_back(column + i);
    }
    column += node.size();
  }
  std::ranges::stable_sort(starts_, {}, [](const auto& start) { return start.first->node.size(); });
}

double Cloud::weight(std::size_t row) const {
  return weights_.empty() ? 1 / static_cast<double>(points.count) : weights_[row];
}

Row Cloud::row(std::size_t row) const {
  const auto values = std::span(points.values).subspan(row * width_, width_);
  return {values.begin(), values.end()};
}

double Cloud::spread(std::size_t column) const {
  constexpr std::size_t enough = 64;
  std::vector<double> values;
  for (std::size_t k = 0; k < likely.size(); k += likely.size() / enough + 1) {
    if (std::isfinite(at(likely[k], column))) values.push_back(at(likely[k], column));
  }
  std::ranges::sort(values);
  const double width = values.empty() ? 0 : values[values.size() * 3 / 4] - values[values.size() / 4];
  return width > 0 ? width : 1;
}

std::vector<Coordinate> Cloud::coordinates(const std::function<bool(const Unknown&)>& is_wanted,
                                           std::size_t most) const {
  using Kind = Support::Kind;
  std::vector<Coordinate> found;
  for (const auto& [unknown, first] : starts_) {
    const Kind kind = unknown->prior.support().kind;
    const bool is_tied =
        kind == Kind::simplex || kind == Kind::counts || kind == Kind::covariance || kind == Kind::correlation;
    if (found.size() >= most || is_tied || !is_wanted(*unknown)) continue;
    const std::size_t size = unknown->node.size(), stride = (size - 1) / (most - found.size()) + 1;
    for (std::size_t i = 0; i < size; i += stride) found.push_back({unknown, i, first + i});
  }
  return found;
}

Row Cloud::outwards_to(std::size_t row) const {
  Row direction(width_);
  for (const std::size_t column : continuous_) {
    for (const std::size_t other : likely) direction[column] += at(row, column) - at(other, column);
    direction[column] /= 3 * static_cast<double>(likely.size());
  }
  return direction;
}

Row Cloud::direction_of(const std::function<double(std::size_t)>& value) const {
  const auto count = static_cast<double>(likely.size());
  double mean = 0, squares = 0;
  for (const std::size_t i : likely) mean += value(i) / count;
  Row direction(width_);
  for (const std::size_t i : likely) {
    const double excess = value(i) - mean;
    squares += excess * excess;
    for (const std::size_t column : continuous_) direction[column] += excess * (at(i, column) - at(likely[0], column));
  }
  for (const std::size_t column : continuous_) direction[column] /= std::sqrt(squares * count);
  return direction;
}

Reader::Reader(const Part& part, const Points& points, const Expr& f)
    : program_(points.nodes, std::array{log_density_of(part), f}) {
  for (const Expr& node : points.nodes) ranges_.insert(ranges_.end(), node.size(), node.range());
}

std::vector<Reading> Reader::at(std::span<const Row> rows) {
  poll_interrupt();
  std::vector<double> inputs;
  for (const Row& row : rows) inputs.insert(inputs.end(), row.begin(), row.end());
  const std::vector<double> outputs = program_.evaluate(inputs, rows.size());
  std::vector<Reading> readings;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const auto own = std::span(outputs).subspan(k * program_.output_size(), program_.output_size());
    // A density takes the range of its unknown for granted.
    bool is_outside = false;
    for (std::size_t i = 0; i < ranges_.size(); ++i)
      is_outside = is_outside || rows[k][i] < ranges_[i].low || rows[k][i] > ranges_[i].high;
    readings.push_back({is_outside ? -infinity : own[0], {own.begin() + 1, own.end()}});
  }
  return readings;
}

std::vector<Move> moves_to_ends(const Cloud& cloud, const Coordinate& coordinate, const Row& start) {
  const Support support = coordinate.unknown->prior.support();
  const std::size_t column = coordinate.column;
  const double step = support.is_discrete() ? std::ceil(cloud.spread(column)) : cloud.spread(column);
  std::vector<Move> moves;
  for (const double side : {-1.0, 1.0}) {
    const Expr& bound = side < 0 ? support.lower : support.upper;
    const double widest = side < 0 ? bound.range().low : bound.range().high;
    const double end = bound.known() ? bound.value(coordinate.element) : widest;
    if (std::isinf(end)) {
      moves.push_back({column, start[column], side * step, 1});
    } else if (!support.is_discrete() && start[column] != end) {
      moves.push_back({column, end, start[column] - end, -1});
    }
  }
  return moves;
}

std::vector<std::vector<Move>> rays_from(const Cloud& cloud, std::span<const Coordinate> axes, const Row& start) {
  std::vector<std::vector<Move>> rays;
  std::vector<Move> growing;
  for (const Coordinate& axis : axes) {
    for (const Move& move : moves_to_ends(cloud, axis, start)) {
      rays.push_back({move});
      if (move.power > 0 && move.offset * start[axis.column] > 0 && !has_discrete_prior(*axis.unknown))
        growing.push_back({axis.column, 0, start[axis.column], 1});
    }
  }
  for (std::size_t a = 0; a < growing.size() && growing.size() <= most_paired; ++a) {
    for (std::size_t b = 0; b < growing.size(); ++b) {
      if (a < b) rays.push_back({growing[a], growing[b]});
      if (a != b) rays.push_back({growing[a], {growing[b].column, 0, growing[b].offset, -1}});
    }
  }
  if (growing.size() > 2) rays.push_back(growing);
  return rays;
}

std::vector<Rung> ladder(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Move> moves,
                         double most_doublings) {
  static constexpr std::array<double, 32> doublings{0,  1,  2,  3,  4,   5,   6,   7,   8,   9,  10,
                                                    11, 12, 14, 16, 18,  21,  24,  28,  32,  36, 40,
                                                    48, 64, 80, 96, 128, 160, 200, 256, 340, 440};
  const std::span<const double> allowed(doublings.begin(), std::ranges::upper_bound(doublings, most_doublings));
  std::vector<Rung> rungs = rungs_at(reader, cloud, start, moves, allowed);
  // An exponential may turn the mass upwards, and overflow, all within one doubling.
  const auto overflows = [](const Rung& before, const Rung& after) {
    return !std::ranges::equal(before.reading.values, after.reading.values,
                               [](double x, double y) { return !std::isfinite(x) || !std::isinf(y); });
  };
  const auto last = std::ranges::adjacent_find(rungs, overflows);
  if (last == rungs.end()) return rungs;
  std::vector<double> between;
  for (std::size_t k = 1; k < 2 * lanes; ++k)
    between.push_back(std::lerp(last->doublings, last[1].doublings, static_cast<double>(k) / (2 * lanes)));
  const std::vector<Rung> finer = rungs_at(reader, cloud, start, moves, between);
  rungs.insert(last + 1, finer.begin(), finer.end());
  return rungs;
}

Row Crossing::beyond(double steps) const { return moved_by(place, step, steps); }

std::optional<Crossing> crossing(Program& function, const Row& start, const Row& direction) {
  constexpr double nearest = 1.0 / 64, farthest = 64;
  constexpr int halvings = 56;
  const auto value = [&](double steps) { return function.evaluate(moved_by(start, direction, steps), 1)[0]; };
  const double first = value(0);
  const auto is_past = [&](double steps) { return first > 0 ? value(steps) <= 0 : value(steps) > 0; };
  for (int doublings = 0; std::ldexp(nearest, doublings) <= farthest; ++doublings) {
    for (const double side : {-1.0, 1.0}) {
      double before = 0, past = side * std::ldexp(nearest, doublings);
      if (!is_past(past)) continue;
      for (int k = 0; k < halvings; ++k) {
        const double middle = (before + past) / 2;
        (is_past(middle) ? past : before) = middle;
      }
      return Crossing{moved_by(start, direction, past), moved_by(Row(start.size()), direction, side)};
    }
  }
  return std::nullopt;
}

}  // namespace bmod::lines
