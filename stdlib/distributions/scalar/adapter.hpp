// Turns the formulas of a scalar family into a Family, with the checks at the edges and the broadcasting.
//
// A family is a struct of its parameters as Exprs, in the manual's order, with
//   name, parameters       static
//   support()
//   log_density(x)         for x in the support
//   log_tail(x, tail)      log P(X <= x) or log P(X > x), for x inside the support, and whole if that is discrete
//   moments()
//   draw(rng, numbers...)  static; NaN where the numbers fail the requirement
// and, if it needs them, traits, textbook, quantile(q), spread(), requirement(), allows_bounds(), is_periodic and
// other_parameter(name).
// Another parameterisation derives from it, names it as `Positional`, and has its own parameters and constructor.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "stdlib/distributions/parametric.hpp"
#include "stdlib/distributions/textbook.hpp"

namespace bmod {

struct Moments {
  Expr mean, variance, mode;
};

inline Support reals_between(Expr lower, Expr upper) {
  return {Support::Kind::real, std::move(lower), std::move(upper)};
}
inline Support integers_between(Expr lower, Expr upper) {
  return {Support::Kind::integer, std::move(lower), std::move(upper)};
}

class ScalarFamily : public ParametricFamily {
 public:
  using ParametricFamily::ParametricFamily;

  Expr log_density(const Dist& dist, const Expr& x) const final;
  Expr log_cdf(const Dist& dist, const Expr& x) const final { return log_tail(dist, x, Tail::lower); }
  Expr log_sf(const Dist& dist, const Expr& x) const final { return log_tail(dist, x, Tail::upper); }
  Expr quantile(const Dist& dist, const Expr& q) const final;
  Expr mean(const Dist& dist) const final { return moments(dist).mean; }
  Expr variance(const Dist& dist) const final { return moments(dist).variance; }
  Expr mode(const Dist& dist) const final { return moments(dist).mode; }
  virtual Textbook textbook() const { return {}; }
  // For a simulator's loops: one draw, given a number for each of Dist::args. NaN where only `draw` can.
  virtual double draw_one(std::span<const double> /*given*/, Rng& /*rng*/) const { return not_a_number; }

 protected:
  virtual Expr log_density_inside(const Dist& dist, const Expr& x) const = 0;
  virtual Expr log_tail_inside(const Dist& dist, const Expr& x, Tail tail) const = 0;
  virtual Expr quantile_inside(const Dist& /*dist*/, const Expr& /*q*/) const { return {}; }
  virtual Moments moments(const Dist& dist) const = 0;

 private:
  Expr log_tail(const Dist& dist, const Expr& x, Tail tail) const;
};

template <typename F>
struct PositionalOf {
  using Type = F;
};
template <typename F>
requires requires { typename F::Positional; }
struct PositionalOf<F> {
  using Type = typename F::Positional;
};

template <typename F, typename = std::make_index_sequence<F::parameters.size()>>
class Adapter;

template <typename F, std::size_t... K>
class Adapter<F, std::index_sequence<K...>> final : public ScalarFamily {
  using Positional = typename PositionalOf<F>::Type;

 public:
  Adapter() : ScalarFamily(F::name, {F::parameters[K]...}) {}

  Traits traits() const override {
    if constexpr (requires { F::traits; }) return F::traits;
    return {};
  }
  Textbook textbook() const override {
    if constexpr (requires { F::textbook; }) return F::textbook;
    return {};
  }
  std::optional<Spread> spread(const Dist& dist) const override {
    if constexpr (requires(F family) { family.spread(); }) return of(dist).spread();
    return ScalarFamily::spread(dist);
  }
  std::vector<std::string> parameter_names() const override { return {std::string(Positional::parameters[K].name)...}; }

  Expr parameter(const Dist& dist, std::string_view name) const override {
    if (Expr own = ScalarFamily::parameter(dist, name)) return own;
    if constexpr (requires(F family) { family.other_parameter(name); }) return of(dist).other_parameter(name);
    return {};
  }

  Support support(const Dist& dist) const override { return of(dist).support(); }

  bool allows_bounds(const Dist& dist) const override {
    if constexpr (requires(F family) { family.allows_bounds(); }) return of(dist).allows_bounds();
    return true;
  }

  bool is_periodic(const Dist& /*dist*/) const override {
    return requires { F::is_periodic; };
  }

  Requirement requirement(const Dist& dist) const override {
    if constexpr (has_requirement) return of(dist).requirement();
    return {};
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    if (((dist.args[K].value.size() == 1) && ...)) {
      const std::array given{dist.args[K].value.value(0)...};
      const bool valid = allows(given);
      for (double& x : out) x = valid ? F::draw(rng, given[K]...) : not_a_number;
      return;
    }
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = Adapter::draw_one(std::array{dist.args[K].value.value(i)...}, rng);
  }

  double draw_one(std::span<const double> given, Rng& rng) const override {
    return allows(given) ? F::draw(rng, given[K]...) : not_a_number;
  }

 private:
  static constexpr bool has_requirement = requires(F family) { family.requirement(); };

  static bool allows(std::span<const double> given) {
    return (rule_of(F::parameters[K].domain).allows(given[K]) && ...);
  }
  static F of(const Dist& dist) { return F{dist.args[K].value...}; }

  Expr log_density_inside(const Dist& dist, const Expr& x) const override { return of(dist).log_density(x); }
  Expr log_tail_inside(const Dist& dist, const Expr& x, Tail tail) const override { return of(dist).log_tail(x, tail); }
  Moments moments(const Dist& dist) const override { return of(dist).moments(); }

  Expr quantile_inside(const Dist& dist, const Expr& q) const override {
    if constexpr (requires(F family) { family.quantile(q); }) return of(dist).quantile(q);
    return {};
  }
};

template <typename F>
std::shared_ptr<const ParametricFamily> family_of() {
  return std::make_shared<const Adapter<F>>();
}

}  // namespace bmod
