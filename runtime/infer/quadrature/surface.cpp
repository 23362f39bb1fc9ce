#include "runtime/infer/quadrature/surface.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod::quadrature {
namespace {

constexpr std::size_t most_switches = 4096, most_landmarks = 512, most_landmarks_in_array = 48;

// Nothing if the ranges settle it, as they do for most guards on parameters.
Expr order_of(const Expr& a, const Expr& b) {
  const bool is_settled = a.range().high <= b.range().low || b.range().high <= a.range().low;
  return is_settled ? Expr() : less(a, b);
}

// select(sd == 0, mean <= bound, cdf): the first side breaks nothing unless it is taken.
bool is_special_case(const Expr& node) {
  return node.is(Op::select) && node.arg(0).is(Op::equal) &&
         (is_comparison(node.arg(1)->op) || is_logical(node.arg(1)->op));
}

std::vector<Expr> nodes_that_count(std::span<const Expr> roots, bool& is_complete) {
  std::vector<Expr> all, pending(roots.begin(), roots.end());
  KeySet seen;
  const auto enter = [&](const Expr& node) { return !is_special_case(node) && !seen.contains(node.key()); };
  while (!pending.empty()) {
    for (const Expr& node : topological(std::exchange(pending, {}), enter)) {
      if (!seen.insert(node.key()).second) continue;
      all.push_back(node);
      if (is_special_case(node)) pending.insert(pending.end(), {node.arg(0), node.arg(2)});
      if (const Scan* scan = as_scan(node)) {
        const std::vector<Expr> inside = scan->at_every_step(node);
        is_complete = is_complete && !inside.empty();
        pending.insert(pending.end(), inside.begin(), inside.end());
      }
    }
  }
  return all;
}

// What is constant for as long as this node is smooth in its arguments.
Expr switch_of(const Expr& node) {
  if (is_special_case(node)) return select(node.arg(0), node.arg(1), 0.0);
  if (node->kind == Kind::reduce && (node->op == Op::min || node->op == Op::max)) {
    // The last place of the extreme, so that a tie belongs to one side.
    const Index places = consecutive(node.arg(0).size(), 1);
    const Expr is_extreme = equal(node.arg(0), repeat_each(node, places.size() / node.size()));
    return reduce(Op::max, is_extreme * Expr(std::vector<double>(places.begin(), places.end())), node.size());
  }
  if (node->kind != Kind::map) return {};
  if (std::ranges::all_of(node->args, [](const Expr& arg) { return arg.range().whole; })) return {};
  switch (node->op) {
    case Op::less:
    case Op::less_equal:
    case Op::min:
    case Op::max: return order_of(node.arg(0), node.arg(1));
    case Op::abs:
    case Op::sign: return order_of(node.arg(0), 0.0);
    case Op::divide: return order_of(node.arg(1), 0.0);
    case Op::floor:
    case Op::ceil:
    case Op::round: return node;
    case Op::modulo: return floor(node.arg(0) / node.arg(1));
    default: return {};
  }
}

// The signs of what is squared, or loses its sign, under the roots.
std::vector<Expr> signs_of_squares(std::span<const Expr> roots) {
  std::vector<Expr> signs;
  for (const Expr& node : topological(roots)) {
    if (node.is(Op::square) || node.is(Op::abs)) signs.push_back(order_of(node.arg(0), 0.0));
  }
  return signs;
}

// A sum with unrelated weights, which changes when any switch does. The smallest arrays go in first.
Expr fingerprint(std::vector<Expr> switches, std::size_t room, bool& is_complete) {
  std::erase_if(switches, [](const Expr& e) { return !e || e.known(); });
  std::ranges::stable_sort(switches, {}, &Expr::size);
  Expr total = 0.0;
  for (const Expr& e : switches) {
    is_complete = is_complete && e.size() <= room;
    if (e.size() > room) break;
    std::vector<double> weights(e.size());
    for (double& weight : weights) weight = 1 + std::ldexp(static_cast<double>(combine(--room, 1) >> 32), -32);
    total = total + sum(e * Expr(std::move(weights)));
  }
  return total;
}

// A transform picks one of two forms of the same function by the sign of its coordinate.
KeySet seams_in(std::span<const Expr> values) {
  KeySet seams;
  for (const Expr& node : topological(values)) {
    const auto is_logistic = [](const Expr& side) {
      return side.arg(1).is(Op::multiply) ? side.arg(1).arg(1).is(Op::inv_logit) : side.arg(1).is(Op::inv_logit);
    };
    if (node.is(Op::select) && node.arg(2).is(Op::add) && is_logistic(node.arg(2))) seams.insert(node.arg(0).key());
  }
  return seams;
}

}  // namespace

Function::Function(const Space& space, const Expr& e)
    : space_(&space), program_({&space.free(), 1}, {&e, 1}, space.threads()) {}

const double* Function::run(std::span<const Point> points, std::size_t first) {
  poll_interrupt();
  if (space_->budget && space_->budget->is_spent()) throw TooCostly{};
  double* input = program_.input();
  for (std::size_t axis = 0, dimension = program_.input_size(); axis < dimension; ++axis) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      input[axis * lanes + lane] = points[std::min(first + lane, points.size() - 1)][axis];
  }
  program_.run();
  return program_.output();
}

std::vector<double> Function::at(std::span<const Point> points) {
  const std::size_t width = size();
  std::vector<double> rows(points.size() * width);
  for (std::size_t first = 0; first < points.size(); first += lanes) {
    const double* output = run(points, first);
    for (std::size_t lane = 0; lane < std::min(lanes, points.size() - first); ++lane) {
      for (std::size_t i = 0; i < width; ++i) rows[(first + lane) * width + i] = output[i * lanes + lane];
    }
  }
  return rows;
}

std::vector<double> Function::in_lanes_at(std::span<const Point> points) {
  std::vector<double> blocks;
  blocks.reserve((points.size() + lanes) * size());
  for (std::size_t first = 0; first < points.size(); first += lanes) {
    const double* output = run(points, first);
    blocks.insert(blocks.end(), output, output + size() * lanes);
  }
  return blocks;
}

Expr regime_of(const Space& space, std::span<const Expr> roots, bool& is_complete) {
  std::vector<Expr> switches, compared;
  for (const Expr& node : nodes_that_count(roots, is_complete)) {
    if (node->kind == Kind::custom && !node->custom->has_gradient()) is_complete = false;
    if (space.is_seam(node)) continue;
    switches.push_back(switch_of(node));
    const bool has_two_sides = is_comparison(node->op) || node->op == Op::min || node->op == Op::max;
    if (switches.back() && node->kind == Kind::map && has_two_sides) compared.push_back(node);
  }
  // (x - a)^2 < 0.0001 may be false at every point that is tried, but x - a changes sign inside it.
  std::ranges::copy(signs_of_squares(compared), std::back_inserter(switches));
  // Signs may come out alike at two points many waves apart, but a count of the waves does not.
  for (const Expr& node : topological(compared)) {
    if (node.is(Op::sin) || node.is(Op::cos))
      switches.push_back(floor(node.arg(0) / std::numbers::pi + (node.is(Op::sin) ? 0.5 : 0)));
  }
  // Likewise sin(x) > 0.9999, where the slope does.
  constexpr std::size_t most_slopes = 8;
  for (const Expr& node :
       std::span(compared).first(space.dimension() == 1 ? std::min(compared.size(), most_slopes) : 0)) {
    const Expr gap = node.arg(0) - node.arg(1);
    if (gap.size() == 1 && has_gradient(gap, {&space.free(), 1}))
      switches.push_back(order_of(gradient(gap, {&space.free(), 1})[0], 0.0));
  }
  return fingerprint(std::move(switches), most_switches, is_complete);
}

Regime::Regime(const Space& space, std::span<const Expr> roots) {
  const Expr regime = regime_of(space, roots, is_complete);
  if (!regime.known()) function.emplace(space, regime);
}

std::optional<Function> landmarks(const Space& space, const Expr& log_density) {
  std::vector<Expr> mixtures = topological({&log_density, 1});
  std::erase_if(mixtures, [](const Expr& node) {
    return node->op != Op::logaddexp && !node.is(Op::exp) && !node.is(Op::softplus) && !node.is(Op::inv_logit) &&
           !node.is(Op::tanh) && !node.is(Op::log1p) && node->kind != Kind::special;
  });
  bool is_complete = true;
  std::vector<Expr> signs = signs_of_squares(mixtures);
  // Under a vague prior on the log of a part's scale, the part explains nothing but where that log is fairly small.
  std::erase_if(mixtures, [](const Expr& node) { return node->op != Op::logaddexp; });
  for (const Expr& node : topological(mixtures)) {
    if (!node.is(Op::exp) || node.size() > 1 || node.arg(0).range().high - node.arg(0).range().low < 100) continue;
    if (node.arg(0)->kind == Kind::gather || node.arg(0)->kind == Kind::unknown) continue;  // the scan is fine there
    for (const double level : {-12, -4, 0, 4, 12}) signs.push_back(order_of(node.arg(0), level));
  }
  for (Expr& sign : signs) {
    if (!sign || sign.size() <= most_landmarks_in_array) continue;
    Index some(most_landmarks_in_array);
    for (std::size_t k = 0; k < some.size(); ++k) some[k] = (2 * k + 1) * sign.size() / (2 * some.size());
    sign = narrow(sign, some);
  }
  const Expr total = fingerprint(std::move(signs), most_landmarks, is_complete);
  return total.known() ? std::nullopt : std::optional<Function>(std::in_place, space, total);
}

Space::Space(const Part& part, const Settings& settings)
    : part_(part),
      coordinates_(part),
      log_density_(coordinates_.log_density()),
      threads_(settings.threads),
      density_(*this, log_density_),
      values_(*this, concat(coordinates_.values)),
      seams_(seams_in(coordinates_.values)),
      regime_(*this, {&log_density_, 1}) {
  for (std::size_t axis = 0; axis < dimension(); ++axis) reaches_[axis] = {furthest(axis, -1), furthest(axis, 1)};
}

// The last rung of a ladder at which the unknowns still move, and their squares neither overflow nor underflow.
double Space::furthest(std::size_t axis, double sign) {
  constexpr std::array rungs{4., 8., 12., 16., 20., 24., 28., 31., 34., 60., 120., 300., 1e3, 1e10, 1e50, 1e100};
  std::vector<Point> points;
  for (const double rung : rungs) {
    for (const double factor : {0.97, 1.0}) points.emplace_back()[axis] = sign * rung * factor;
  }
  const std::vector<double> rows = values_.at(points);
  const std::size_t width = values_.size();
  const auto is_sound = [&](std::size_t rung) {
    const auto before = std::span(rows).subspan(2 * rung * width, width),
               at = std::span(rows).subspan((2 * rung + 1) * width, width);
    return !std::ranges::equal(before, at) && std::ranges::none_of(at, [](double x) { return std::abs(x) > 1e150; });
  };
  std::size_t last = 0;
  while (last + 1 < rungs.size() && is_sound(last + 1)) ++last;
  return sign * rungs[last];
}

bool Space::holds(const Point& point) const {
  for (std::size_t axis = 0; axis < dimension(); ++axis) {
    if (!(point[axis] >= reaches_[axis].low && point[axis] <= reaches_[axis].high)) return false;
  }
  return true;
}

std::vector<double> Space::log_density_at(std::span<const Point> points) {
  std::vector<double> values = density_.at(points);
  std::ranges::replace_if(
      values, [](double x) { return !std::isfinite(x); }, -infinity);
  return values;
}

Points Space::unknowns_at(std::span<const Point> points) { return {part_.nodes(), points.size(), values_.at(points)}; }

}  // namespace bmod::quadrature
