#include "lang/numeric/integral.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>

#include "lang/numeric/numbers.hpp"

namespace bmod {
namespace {

struct Piece {
  double a, b, value, doubt;
};

// By Boost's nodes. Its own routine would ask for them one at a time.
Piece kronrod_piece(const BatchFunction& f, double a, double b) {
  using Kronrod = boost::math::quadrature::gauss_kronrod<double, 21>;
  using Gauss = boost::math::quadrature::gauss<double, 10>;  // every other node
  const double half = (b - a) / 2, middle = a + half;
  std::vector<double> points;
  for (const double node : Kronrod::abscissa())
    points.insert(points.end(), {middle - half * node, middle + half * node});
  points.erase(points.begin());  // the middle, which came twice
  const std::vector<double> values = f(std::move(points));
  double fine = 0, coarse = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t node = (i + 1) / 2;
    fine += Kronrod::weights()[node] * values[i];
    if (node % 2 == 1) coarse += Gauss::weights()[node / 2] * values[i];
  }
  return {a, b, fine * std::abs(half), std::abs((fine - coarse) * half)};
}

// Always halves the piece that is most in doubt, so that rounding noise in f cannot use up the work.
double adaptive_panel(const BatchFunction& f, double a, double b, double found_so_far) {
  constexpr std::size_t most_pieces = 100;
  std::vector<Piece> pieces{kronrod_piece(f, a, b)};
  double total = pieces[0].value;
  while (pieces.size() < most_pieces) {
    Piece& worst = *std::ranges::max_element(pieces, {}, &Piece::doubt);
    if (!(worst.doubt > 1e-13 * (found_so_far + total))) break;
    const double middle = worst.a + (worst.b - worst.a) / 2;
    const Piece left = kronrod_piece(f, worst.a, middle), right = kronrod_piece(f, middle, worst.b);
    total += left.value + right.value - worst.value;
    worst = left;
    pieces.push_back(right);
  }
  return total;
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

}  // namespace bmod
