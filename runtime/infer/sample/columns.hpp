// Many points at once, a coordinate at a time. Each alone would be one long chain of operations.
#pragma once

#include <Eigen/Core>

#include "runtime/infer/ellipse.hpp"

namespace bmod {

using Column = Eigen::ArrayXd;
using Columns = Eigen::ArrayXXd;  // a row for each point
using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Columns columns_of(std::span<const double> rows, std::size_t width);

// As Ellipse::place and Ellipse::whiten.
Columns placed(const Ellipse& shape, Columns z);
Columns whitened(const Ellipse& shape, Columns x);

}  // namespace bmod
