// Where there are effects enough to meet every datum, the noise can shrink to 0 at no cost. The posterior then has a
// neck, which narrows with the noise in as many directions as there are rows. Chains keep out of it, and agree.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// All the observations whose scale rests on one unknown number, a row each.
struct Noise {
  Expr unknown;
  Expr residuals, scales;
  Index terms;
};

struct Neck {
  Noise noise;
  std::optional<Diagnostic> doubt;  // if the draws plainly miss real mass
};

std::optional<Noise> noise_that_may_vanish(const Part& part);

// One that may hold mass. Equally weighted `draws` are asked for only if the part has so many effects.
std::optional<Neck> find_neck(const Part& part, const std::function<Points(std::size_t count)>& draws);

}  // namespace bmod
