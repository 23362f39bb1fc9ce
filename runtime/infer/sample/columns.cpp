#include "runtime/infer/sample/columns.hpp"

namespace bmod {

Columns columns_of(std::span<const double> rows, std::size_t width) {
  return Eigen::Map<const Rows>(rows.data(), rows.size() / width, width);
}

Columns placed(const Ellipse& shape, Columns z) {
  for (Eigen::Index d = z.cols(), i = d - 1; i >= 0; --i) {
    z.col(i) *= shape.factor[i * d + i];
    for (Eigen::Index j = 0; j < i; ++j) z.col(i) += shape.factor[i * d + j] * z.col(j);
    z.col(i) += shape.centre[i];
  }
  return z;
}

Columns whitened(const Ellipse& shape, Columns x) {
  for (Eigen::Index d = x.cols(), i = 0; i < d; ++i) {
    x.col(i) -= shape.centre[i];
    for (Eigen::Index j = 0; j < i; ++j) x.col(i) -= shape.factor[i * d + j] * x.col(j);
    x.col(i) /= shape.factor[i * d + i];
  }
  return x;
}

}  // namespace bmod
