#include "stdlib/distributions/rows.hpp"

#include "lang/base/interrupt.hpp"

namespace bmod {

Expr column(const Expr& rows, std::size_t width, std::size_t k) { return columns(rows, width, k, 1); }

Expr columns(const Expr& rows, std::size_t width, std::size_t first, std::size_t count) {
  Index index(rows.size() / width * count);
  for (std::size_t i = 0; i < index.size(); ++i) index[i] = i / count * width + first + i % count;
  return gather(rows, std::move(index));
}

Expr row(const Expr& rows, std::size_t width, std::size_t member) {
  return rows.size() == width ? rows : slice(rows, member * width, width);
}

Expr row_sums(const Expr& rows, std::size_t width) { return sum(rows, rows.size() / width); }

Expr all_in_row(const Expr& truths, std::size_t width) {
  if (width == 1 || truths.size() == 1) return truths;
  return truths.is_all(1) ? Expr(1.0) : reduce(Op::min, truths, truths.size() / width);
}

Expr every_row(const Expr& rows, std::size_t width, std::size_t count) {
  return rows.size() == width * count ? rows : tile(rows, width * count / rows.size());
}

Expr along_rows(const Expr& each, std::size_t width) { return each.size() == 1 ? each : repeat_each(each, width); }

Expr in_row(const Expr& rows, std::size_t width, const Expr& position) {
  if (rows.size() == width) return pick(rows, position);
  std::vector<double> starts(rows.size() / width);
  for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<double>(i * width);
  return pick(rows, position + Expr(std::move(starts)));
}

Expr outer_rows(const Expr& rows, std::size_t width) {
  const Expr left = repeat_each(rows, width);
  Index right(left.size());
  for (std::size_t i = 0; i < right.size(); ++i) right[i] = i / (width * width) * width + i % width;
  return left * gather(rows, std::move(right));
}

Expr share_covariance(const Expr& shares, std::size_t width) {
  const Expr identities = tile(diagonal_matrix(broadcast(1.0, width)), shares.size() / width);
  return repeat_each(shares, width) * identities - outer_rows(shares, width);
}

Expr diagonals(const Expr& matrices, std::size_t n) {
  Index index(matrices.size() / n);
  for (std::size_t i = 0; i < index.size(); ++i) index[i] = i * n + i % n;
  return gather(matrices, std::move(index));
}

Expr for_each_member(std::size_t count, const std::function<Expr(std::size_t)>& f) {
  std::vector<Expr> pieces;
  for (std::size_t member = 0; member < count; ++member) {
    poll_interrupt();
    pieces.push_back(f(member));
  }
  return concat(std::move(pieces));
}

}  // namespace bmod
