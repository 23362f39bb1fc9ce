// What is tried when chains fail on a core, or while they are slow: each remedy once, and only if it is reckoned to
// cost no more than is allowed. A remedy counts only if its own checks pass.
#pragma once

#include "runtime/infer/diagnose/necks.hpp"
#include "runtime/plan/fit.hpp"

namespace bmod {

struct Cure {
  Reduction reduction;  // it may remove nothing
  Method reduced_by = Method::quadrature, method = Method::quadrature;
  std::shared_ptr<Quadrature> quadrature;  // one of these holds what is left
  std::shared_ptr<Sampler> sampler;
};

// Why chains should give way to another method, if one does better. Modes that they have not seen are no such fault:
// another method would see no more.
std::optional<Diagnostic> fault_of(const Sampler& chains);

// Chains on effects that are anchored at their data, if those pass and reach into the neck.
std::optional<Cure> cure_for_neck(const SamplerRequest& request, const Noise& noise);

class Remedies {
 public:
  explicit Remedies(const SamplerRequest& request);

  // Whether there is a cure for a fault that can be foreseen, so that no chains need be run.
  bool find_beforehand();

  // Whether there is a cure by now. `work` is counted as by the kernel.
  bool find_within(double work);

  void do_without_patchwork() { has_patchwork_ = false; }

  std::optional<Cure> cure;
  std::vector<Fit::Step> failures;

 private:
  bool are_allowed() const;
  void list();
  std::optional<Cure> by_patches(const SamplerClaim& claim);
  std::optional<Cure> by_patchwork();
  std::shared_ptr<Sampler> sound_or_noted(Method method, const SamplerClaim& claim);
  std::optional<Cure> by_own_integrals();

  bool has_patchwork_ = true;
  struct Remedy {
    double cost;
    std::optional<Cure> (Remedies::*apply)();
  };

  SamplerRequest request_;
  std::optional<std::vector<Remedy>> untried_;
};

}  // namespace bmod
