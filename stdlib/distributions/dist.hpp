// A distribution as inference sees it: a family, and a flat run of independent members with parameters on the graph.
#pragma once

#include <functional>
#include <string>

#include "lang/graph/expr.hpp"
#include "stdlib/distributions/traits.hpp"
#include "stdlib/random.hpp"

namespace bmod {

class Family;

// The values that a member can take.
struct Support {
  enum class Kind : std::uint8_t {
    real,         // each number of the member lies between its bounds
    integer,      // a whole number between the bounds, which are included
    listed,       // one of `values`
    simplex,      // positive, with sum 1
    ordered,      // increasing, between the bounds
    counts,       // a vector of whole numbers
    covariance,   // a positive definite matrix
    correlation,  // the same, with a unit diagonal
    other,        // point masses beside a density, or whatever a simulator gives
  };
  Kind kind = Kind::real;
  Expr lower = -infinity, upper = infinity;  // of size 1 or count * width; they may depend on unknowns
  std::vector<double> values;                // distinct, and shared by all members

  bool is_discrete() const { return kind == Kind::integer || kind == Kind::listed || kind == Kind::counts; }
  bool is_continuous() const { return !is_discrete() && kind != Kind::other; }
  Range range() const;
  std::vector<double> few_values(std::size_t most) const;  // all that it has, or none if those are more
  // For each run of `width` numbers in x, whether it is such a value. It is a constant where ranges settle that.
  Expr contains(const Expr& x, std::size_t width = 1) const;
};

// `width` numbers for each member, or just `width` numbers that all members share.
struct DistArgument {
  Expr value;
  std::size_t width = 1;
};

struct Spread;

struct Dist {
  std::shared_ptr<const Family> family;
  std::vector<DistArgument> args;
  // What a built distribution is built from. A part has one member that all share, or an equal run for each member.
  std::vector<Dist> parts;
  std::size_t count = 1;  // independent members
  std::size_t width = 1;  // numbers in one member's value: 1, a vector's length, or n * n

  std::size_t size() const { return count * width; }
  std::string_view name() const;  // "Normal", whatever the parameterisation. It is for showing: decide by traits.
  Traits traits() const;
  bool is(FamilyId id) const { return traits().id == id; }
  // A positional parameter of the manual by its name ("sd", "p"; "rate" for Gamma), whatever the parameterisation.
  Expr parameter(std::string_view name) const;
  std::vector<std::string> parameter_names() const;
  // Of a family whose traits name them.
  Expr location() const { return parameter(traits().location); }
  Expr scale() const { return parameter(traits().scale); }
  std::optional<Spread> spread() const;

  Support support() const;
  bool is_normalised() const;  // false for Flat, LogDensity and Ordered of unlike parts: no draws, cdf or evidence
  bool is_improper() const;    // flat without end
  bool has_density() const;    // false for a simulator

  // One number for each member, with every constant; x has size(). It is -inf outside the support, and -inf or NaN
  // where a parameter is out of range: inference reads NaN as density 0.
  Expr log_density(const Expr& x) const;

  // These give an empty Expr where there is no closed form, and always have one for a normalised scalar distribution
  // of known parameters. x and q have size count or 1, or any size if count is 1.
  Expr log_cdf(const Expr& x) const;
  Expr log_sf(const Expr& x) const;
  Expr quantile(const Expr& q) const;
  // Of size(). A moment that does not exist is inf or NaN.
  Expr mean() const;
  Expr variance() const;
  double tail_index() const;  // the moments below this order exist, whatever values the parameters have
  Expr mode() const;
  Expr covariance() const;  // a (width x width) matrix for each member

  // The scalar distributions of these flat elements, each by itself: Betas for a Dirichlet.
  std::optional<Dist> marginals(const Index& elements) const;

  // Fills size() numbers. The parameters must be known; a member whose parameters are out of range gives NaN.
  void draw(Rng& rng, std::span<double> out) const;

  Dist take(const Index& members) const;
  std::vector<Expr> expressions() const;  // every argument, those of the parts too
  Dist rewritten(const std::function<Expr(const Expr&)>& rewrite) const;
  // `points` copies of this, one after another. `values[k]` stands for `expressions()[k]`: as it is if the expression
  // is known, and otherwise its value at every point in turn.
  Dist at_points(std::span<const Expr> values, std::size_t points) const;
  bool known() const;
  Key key() const;
};

// Where a prior puts each member's free coordinate (x, its log or its logit), and how widely.
struct Spread {
  Expr location, scale;
  // The distribution of (coordinate - location) / scale, where that is exact. Otherwise the two are only near the
  // coordinate's mean and sd, which is enough for a change of variables.
  std::optional<Dist> standard;
};

// A family with its positional parameters, unchecked: make_dist(FamilyId::gamma, {shape, rate}).
// For a scalar family each argument has size `count` or 1.
Dist make_dist(FamilyId family, std::vector<Expr> args, std::size_t count = 1);
// For families with vector or matrix arguments: make_dist(FamilyId::dirichlet, {{alpha, k}}, count, k).
Dist make_dist(FamilyId family, std::vector<DistArgument> args, std::size_t count, std::size_t width);
Dist make_flat(const Support& support, std::size_t count, std::size_t width = 1);  // density 1 on any support
Dist make_truncated(const Dist& base, const Expr& lower, const Expr& upper);       // parameters "lower" and "upper"
// Each member is one of `values`, with chances in proportion to exp(logits): a row for each member, or one for all.
Dist make_choice(std::vector<double> values, const Expr& logits, std::size_t count = 1);

}  // namespace bmod
