// What a family of distributions must say about itself. Dist adds the checks and the broadcasting.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

class Family {
 public:
  virtual ~Family() = default;

  virtual std::string_view name() const = 0;
  virtual Key key() const { return key_of(name()); }  // tells parameterisations, and families with state, apart
  virtual std::vector<std::string> parameter_names() const { return {}; }
  virtual Expr parameter(const Dist& /*dist*/, std::string_view /*name*/) const { return {}; }

  virtual Support support(const Dist& dist) const = 0;
  virtual bool is_normalised(const Dist& /*dist*/) const { return true; }
  virtual bool has_density() const { return true; }
  virtual Expr log_density(const Dist& dist, const Expr& x) const = 0;
  virtual void draw(const Dist& dist, Rng& rng, std::span<double> out) const = 0;

  virtual Expr log_cdf(const Dist& /*dist*/, const Expr& /*x*/) const { return {}; }
  virtual Expr log_sf(const Dist& /*dist*/, const Expr& /*x*/) const { return {}; }
  virtual Expr quantile(const Dist& /*dist*/, const Expr& /*q*/) const { return {}; }
  virtual Expr mean(const Dist& /*dist*/) const { return {}; }
  virtual Expr variance(const Dist& /*dist*/) const { return {}; }
  virtual Expr mode(const Dist& /*dist*/) const { return {}; }
  virtual Expr covariance(const Dist& /*dist*/) const { return {}; }
  virtual std::optional<Dist> marginals(const Dist& /*dist*/, const Index& /*elements*/) const { return {}; }
};

}  // namespace bmod
