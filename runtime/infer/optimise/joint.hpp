// The least value of a function of a few numbers, which may have kinks and walls in any direction.
#pragma once

#include <span>

#include "lang/numeric/minimise.hpp"

namespace bmod {

constexpr std::size_t most_joint_elements = 12;

struct Joint {
  std::function<Readings(std::span<const double>)> values_at;  // a row for each point
  std::vector<double> scales;                                  // over which it changes much
};

struct JointMinimum {
  std::vector<double> place, errors;
  bool is_settled = false;
};

// Whether, round this place, the function is more than a sum of one term for each number.
bool are_tied(const Joint& function, const std::vector<double>& place);

JointMinimum minimise_jointly(const Joint& function, const std::vector<double>& start);

// How far each number of the minimum moves when these slopes are added, with either sign.
std::vector<double> shifts_under_tilt(const Joint& function, const std::vector<double>& place,
                                      const std::vector<double>& slopes);

}  // namespace bmod
