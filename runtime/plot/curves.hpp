// What a band plot draws: values along x, from arrays and functions, and the data beside them.
#pragma once

#include "runtime/plot/subject.hpp"

namespace bmod {

struct Curve {
  Subject subject;  // a vector
  Places x;
};

struct Curves {
  std::vector<Curve> all;
  std::string x_title, y_title;
};

// A vector is one curve, and so is a function of a number. A matrix is several.
Curves curves_of(const PlotCall& call);

// `points=[x, y]` with any group after them, as a list or a record.
struct DataPoints {
  Places x;
  std::vector<double> y;
  std::optional<Array> groups;
  std::string x_name, y_name;  // empty for what is written out
};
DataPoints points_of(const Argument& argument);

}  // namespace bmod
