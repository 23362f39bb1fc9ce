#include "stdlib/distributions/numerics/integrate.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>

namespace bmod {
namespace {

using Rule = boost::math::quadrature::gauss<double, 10>;

double panel(const BatchFunction& f, double a, double b) {
  const double half = (b - a) / 2, middle = a + half;
  std::vector<double> points;
  for (const double node : Rule::abscissa()) points.insert(points.end(), {middle - half * node, middle + half * node});
  const std::vector<double> values = f(std::move(points));
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += Rule::weights()[i / 2] * values[i];
  return total * std::abs(half);
}

// Always halves the piece that is most in doubt, so that rounding noise in f cannot use up the work.
double adaptive_panel(const BatchFunction& f, double a, double b, double found_so_far) {
  struct Piece {
    double a, b, value, doubt;
  };
  constexpr std::size_t most_pieces = 100;
  double total = panel(f, a, b);
  std::vector<Piece> pieces{{a, b, total, infinity}};
  while (pieces.size() < most_pieces) {
    Piece& worst = *std::ranges::max_element(pieces, {}, &Piece::doubt);
    if (!(worst.doubt > 1e-13 * (found_so_far + total))) break;
    const double middle = worst.a + (worst.b - worst.a) / 2;
    const double left = panel(f, worst.a, middle), right = panel(f, middle, worst.b);
    const double change = left + right - worst.value;
    total += change;
    const Piece second{middle, worst.b, right, std::abs(change)};
    worst = {worst.a, middle, left, std::abs(change)};
    pieces.push_back(second);
  }
  return total;
}

double log_add(double a, double b) { return apply(Op::logaddexp, a, b); }

double log_sum_directly(const ScalarFunction& log_mass, double first, double terms) {
  double total = -infinity;
  for (int k = 0; k < terms; ++k) total = log_add(total, log_mass(first + k));
  return total;
}

// A long sum takes the terms at each end as they are, and those between by the Euler-Maclaurin formula.
double log_sum(const MassFunction& masses, double first, double last) {
  constexpr double edge = 1000;
  const ScalarFunction& log_mass = masses.log_mass;
  if (last - first < 4 * edge) return log_sum_directly(log_mass, first, last - first + 1);
  const double low = first + edge, high = last - edge;
  double total =
      log_add(log_sum_directly(log_mass, first, edge), log_integral(log_mass, low - 0.5, high + 0.5, masses.peak, 16));
  if (std::isfinite(last)) total = log_add(total, log_sum_directly(log_mass, high + 1, edge));
  const auto slope = [&](double k) { return std::exp(log_mass(k + 1) - total) - std::exp(log_mass(k) - total); };
  return total + std::log1p((slope(low - 1) - (std::isfinite(last) ? slope(high) : 0)) / 24);
}

}  // namespace

double integrate_outward(const BatchFunction& f, double from, double to, double first_step) {
  double total = 0, last = 0, ratio = 1;
  for (double step = first_step, at = from; at != to; step *= 2) {
    // What is left of a power law is a geometric series.
    if (!(step < first_step * 0x1p200) && std::isinf(to))
      return ratio < 1 - 1e-9 ? total + last * ratio / (1 - ratio) : infinity;
    const double next = to > from ? std::min(at + step, to) : std::max(at - step, to);
    if (next == at) continue;
    const double part = adaptive_panel(f, at, next, total);
    total += part;
    if (!(part > 1e-17 * total)) break;
    ratio = part / last;
    last = part;
    at = next;
  }
  return total;
}

double log_integral(const ScalarFunction& log_f, double lower, double upper, double peak, double first_step) {
  const double start = std::clamp(peak, lower, upper), top = log_f(start);
  if (!std::isfinite(top) || !(first_step > 0)) return top;
  const BatchFunction scaled = [&](std::vector<double> points) {
    for (double& x : points) x = std::exp(log_f(x) - top);
    return points;
  };
  return top + std::log(integrate_outward(scaled, start, lower, first_step) +
                        integrate_outward(scaled, start, upper, first_step));
}

double MassFunction::log_tail(double k, Tail tail) const {
  if (!(k >= first && k < last)) return std::isnan(k) ? k : (k < first) == (tail == Tail::lower) ? -infinity : 0;
  const auto total = [&](Tail side) {
    return std::min(side == Tail::lower ? log_sum(*this, first, k) : log_sum(*this, k + 1, last), 0.0);
  };
  const Tail shorter = k - first < last - k ? Tail::lower : Tail::upper;
  const double log_shorter = total(shorter);
  if (tail == shorter) return log_shorter;
  return log_shorter < -1e-3 ? apply(Op::log1mexp, log_shorter) : total(tail);
}

double bisect(double low, double high, const std::function<bool(double)>& is_past) {
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    (is_past(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace bmod
