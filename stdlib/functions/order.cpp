#include "stdlib/functions/order.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/monotone.hpp"

namespace bmod {
namespace {

class SortedPositions : public Custom {
 public:
  SortedPositions(std::size_t runs, Direction direction)
      : runs_(runs), sign_(direction == Direction::increasing ? 1 : -1) {}

  Key key() const override { return combine(key_of(sign_ > 0 ? "increasing order" : "decreasing order"), runs_); }

  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    const std::size_t width = args[0].size() / runs_, count = result.size() / runs_;
    std::vector<std::pair<double, std::size_t>> items(width);
    for (std::size_t run = 0; run < runs_; ++run) {
      for (std::size_t j = 0; j < width; ++j) items[j] = {sign_ * args[0][run * width + j], run * width + j};
      const bool ordered = std::none_of(items.begin(), items.end(), [](auto item) { return std::isnan(item.first); });
      if (ordered) {
        const auto last = items.begin() + static_cast<std::ptrdiff_t>(count);
        std::nth_element(items.begin(), last, items.end());
        std::sort(items.begin(), last);
      }
      for (std::size_t j = 0; j < count; ++j) {
        result[run * count + j] = ordered ? static_cast<double>(items[j].second) : not_a_number;
      }
    }
  }

  bool reads_only_order() const override { return true; }

  // The positions are constant between ties.
  bool has_gradient() const override { return true; }
  std::vector<Expr> adjoints(const Expr& /*call*/, const Expr& /*adjoint*/) const override { return {Expr()}; }

 private:
  std::size_t runs_;
  double sign_;
};

}  // namespace

Expr sorted_positions(const Expr& x, std::size_t runs, std::size_t count, Direction direction) {
  const Expr keys =
      x->logs && x.range().low >= 0 && !x->logs->holds_nan ? x->logs : in_whole_multiples(order_before_rounding(x));
  return call(std::make_shared<SortedPositions>(runs, direction), {keys}, runs * count);
}

}  // namespace bmod
