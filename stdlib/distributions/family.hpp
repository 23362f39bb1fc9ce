// What a family of distributions must say about itself. Dist adds the checks and the broadcasting.
#pragma once

#include "lang/values/shape.hpp"
#include "stdlib/distributions/dist.hpp"

namespace bmod {

// The log density of a member is its log_constant, less half the sum of squares of its run of values / sd.
struct Squares {
  Expr values, sd, log_constant;
};

class Family {
 public:
  virtual ~Family() = default;

  virtual std::string_view name() const = 0;
  virtual Traits traits() const { return {}; }
  virtual Key key() const { return key_of(name()); }  // tells parameterisations, and families with state, apart
  virtual std::vector<std::string> parameter_names() const { return {}; }
  virtual Expr parameter(const Dist& /*dist*/, std::string_view /*name*/) const { return {}; }
  // The axes that a parameter has for each member, given those of a member's value.
  virtual Shape parameter_axes(const Dist& /*dist*/, std::string_view /*name*/, const Shape& /*event*/) const {
    return {};
  }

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

  virtual std::optional<Spread> spread(const Dist& dist) const;  // by default, from the location and the scale

  // Of a Normal vector with a sparse precision. The values are linear in x, and each uses few of its entries.
  virtual std::optional<Squares> squares(const Dist& /*dist*/, const Expr& /*x*/) const { return {}; }
  // Where values keep to a subspace, an unknown is declared by its coordinates there.
  virtual std::optional<Dist> coordinates(const Dist& /*dist*/) const { return {}; }
  virtual Expr from_coordinates(const Dist& /*dist*/, const Expr& coordinates) const { return coordinates; }

  // Throws if the density at given values would be set by rounding, and not by the parameters.
  virtual void check_density(const Dist& /*dist*/) const {}
  // False where the density on a bound of the support is 0 or infinite, so that no observation can lie there.
  virtual bool allows_bounds(const Dist& /*dist*/) const { return true; }
  // Whether the density repeats beyond the support, so that any observation can be.
  virtual bool is_periodic(const Dist& /*dist*/) const { return false; }
  // Whether each member's x is a point with a mass, rather than a density.
  virtual Expr is_atom(const Dist& dist, const Expr& x) const;
  // The same distribution with the entries of its vectors, or the rows and columns of its matrices, in this order.
  virtual std::optional<Dist> reordered(const Dist& /*dist*/, const Index& /*order*/) const { return {}; }
  // For a distribution of sequences that has no length yet: each run of `length` members as one sequence.
  virtual bool needs_length() const { return false; }
  virtual Dist in_sequences(const Dist& dist, std::size_t /*length*/) const { return dist; }
};

}  // namespace bmod
