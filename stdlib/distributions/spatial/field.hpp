// Normal vectors with mean 0 and a sparse precision. The first argument, `sd`, scales the whole vector.
#pragma once

#include "stdlib/distributions/reading.hpp"
#include "stdlib/distributions/spatial/places.hpp"

namespace bmod {

class NormalField : public ParametricFamily {
 public:
  NormalField(std::string_view name, std::vector<Parameter> parameters, std::shared_ptr<const Neighbours> map)
      : ParametricFamily(name, std::move(parameters), 1), map_(std::move(map)) {}

  Traits traits() const override { return {.location = "mean", .scale = "sds of the squares", .is_joint = true}; }
  Key key() const override { return combine(ParametricFamily::key(), map_->key); }
  Expr parameter(const Dist& dist, std::string_view name) const override;
  Shape parameter_axes(const Dist& dist, std::string_view name, const Shape& event) const override;
  Support support(const Dist& /*dist*/) const override { return {}; }
  std::optional<Squares> squares(const Dist& dist, const Expr& x) const override;
  Expr log_density(const Dist& dist, const Expr& x) const override;
  std::optional<Spread> spread(const Dist& dist) const override;
  Expr mean(const Dist& dist) const override { return broadcast(0.0, dist.width); }
  Expr mode(const Dist& dist) const override { return mean(dist); }
  std::optional<Dist> reordered(const Dist& /*dist*/, const Index& /*order*/) const override { return {}; }

 protected:
  virtual Squares member_squares(const Dist& member, const Expr& x) const = 0;
  virtual Expr precision_diagonal() const = 0;  // at an sd of 1
  const Neighbours& places() const { return *map_; }

 private:
  std::shared_ptr<const Neighbours> map_;
};

// The family's distribution over these places, with its parameters from a call. Each is a single number.
Value field_from(const Bound& call, const std::shared_ptr<const ParametricFamily>& family, const Axis& places,
                 const std::shared_ptr<Rng>& rng);

}  // namespace bmod
