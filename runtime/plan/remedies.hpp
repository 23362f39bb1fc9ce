// What is tried when chains fail on a core, or while they are slow: each remedy once, and only if it is reckoned to
// cost no more than is allowed. A remedy counts only if its own checks pass.
#pragma once

#include "runtime/plan/fit.hpp"

namespace bmod {

struct Cure {
  Reduction reduction;  // it may remove nothing
  Method method = Method::quadrature;
  std::shared_ptr<Quadrature> quadrature;  // one of these holds what is left
  std::shared_ptr<Sampler> sampler;
};

class Remedies {
 public:
  explicit Remedies(const SamplerRequest& request);

  // Whether there is a cure by now. `work` is counted as by the kernel.
  bool find_within(double work);

  std::optional<Cure> cure;
  std::vector<Fit::Step> failures;

 private:
  void list();
  std::optional<Cure> by_patchwork();
  std::optional<Cure> by_own_integrals();

  struct Remedy {
    double cost;
    std::optional<Cure> (Remedies::*apply)();
  };

  SamplerRequest request_;
  std::optional<std::vector<Remedy>> untried_;
};

}  // namespace bmod
