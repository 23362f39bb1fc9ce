#include "runtime/infer/reduce/enumeration/window.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/enumeration/sites.hpp"

namespace bmod::enumeration {

// A range too long for a table is treated as if it had no end.
bool is_unbounded(const Unknown& unknown) {
  const Support support = unknown.prior.support();
  return support.kind != Support::Kind::listed &&
         !(support.range().high - support.range().low < limits::table_cells / 10.0);
}

Window::Window(const Unknown& unknown)
    : support(unknown.prior.support()),
      range(support.range()),
      low(std::ceil(range.low)),
      high(std::floor(range.high)) {
  if (!is_unbounded(unknown)) return;
  constexpr double margin = 32, sds = 10;
  Range likely{std::clamp(0.0, low, high), std::clamp(0.0, low, high)};
  const Expr mean = unknown.prior.known() ? unknown.prior.mean() : Expr();
  if (const Expr variance = mean ? unknown.prior.variance() : Expr()) {
    const Range bulk = concat({mean - sds * sqrt(variance), mean + sds * sqrt(variance)}).range();
    if (std::isfinite(bulk.high - bulk.low)) likely = bulk;
  }
  low = std::max(low, std::floor(likely.low) - margin);
  high = std::min(high, std::ceil(likely.high) + margin);
}

void Window::widen(bool below, bool above) {
  const double step = width();
  if (below) low = std::max(std::ceil(range.low), low - step);
  if (above) high = std::min(std::floor(range.high), high + step);
}

Expr Window::domain() const {
  if (support.kind == Support::Kind::listed) return Expr(support.values);
  if (width() > limits::table_cells) throw TooLarge{width()};
  std::vector<double> values(static_cast<std::size_t>(std::max(width(), 1.0)));
  std::iota(values.begin(), values.end(), low);
  return Expr(std::move(values));
}

}  // namespace bmod::enumeration
