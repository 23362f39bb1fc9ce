// Families that are set by numbers: their parameters, the values that those may take, and the ways to write them.
#pragma once

#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/formulas.hpp"

namespace bmod {

enum class Domain : std::uint8_t {
  // One number for each member.
  real,
  extended,   // it may be infinite
  logarithm,  // it may be -inf
  positive,
  nonnegative,
  probability,
  positive_probability,
  fraction,  // strictly between 0 and 1
  integer,
  count,
  zero_or_one,
  dimension,  // known; it sets the number of rows and columns
  // A vector for each member.
  reals,
  positives,
  weights,
  simplex,
  logits,
  increasing,
  interval,  // [low, high], which a Form is given as two arguments
  positive_interval,
  fraction_interval,
  labels,    // known; they index the other vectors
  outcomes,  // numbers or texts
  // A matrix for each member.
  covariance,
  cholesky,
};

struct DomainRule {
  std::size_t axes;
  Range range;  // of each number
  bool includes_low, includes_high;
  std::string_view text;  // what each number must be

  bool allows(double x) const;
};

const DomainRule& rule_of(Domain domain);
inline bool is_interval(Domain domain) { return domain >= Domain::interval && domain <= Domain::fraction_interval; }
// Whether each member's value, with axes of length n, is in the domain. A constant where ranges settle it.
Expr holds(Domain domain, const Expr& value, std::size_t n = 1);
Expr snapped_to_whole(const Expr& x);  // known numbers that are whole but for rounding
std::size_t side_of(std::size_t square);

struct Parameter {
  std::string_view name;
  Domain domain;
  std::optional<double> fallback;
  bool must_be_named = false;  // textbooks disagree on what stands in its position

  std::size_t axes() const { return rule_of(domain).axes; }
  std::size_t width(std::size_t n) const { return axes() == 0 ? 1 : axes() == 1 ? n : n * n; }
};

// What parameters must satisfy together.
struct Requirement {
  Expr met = 1.0;
  std::string_view text;
};

class ParametricFamily : public Family {
 public:
  // `parameters` are those of Dist::args.
  ParametricFamily(std::string_view name, std::vector<Parameter> parameters, std::size_t value_axes = 0);

  std::string_view name() const override { return name_; }
  Key key() const override { return key_; }
  std::vector<std::string> parameter_names() const override;
  Expr parameter(const Dist& dist, std::string_view name) const override;
  Shape parameter_axes(const Dist& dist, std::string_view name, const Shape& event) const override;
  std::optional<Dist> reordered(const Dist& dist, const Index& order) const override;

  virtual Requirement requirement(const Dist& /*dist*/) const { return {}; }
  Expr is_valid(const Dist& dist) const;  // whether each member's parameters are in range
  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::size_t value_axes() const { return value_axes_; }

 protected:
  // The log density with -inf where x is outside the support or the parameters are out of range.
  Expr guarded(const Dist& dist, const Expr& x, const Expr& log_density) const;
  // Fills each member's part of `out` by `draw_member`, or with NaN if its parameters are out of range.
  void draw_members(const Dist& dist, std::span<double> out,
                    const std::function<void(std::size_t, std::span<double>)>& draw_member) const;

 private:
  std::string_view name_;
  std::vector<Parameter> parameters_;
  std::size_t value_axes_;
  Key key_;
};

std::span<const double> member_values(const DistArgument& known, std::size_t member);
// `rows`, which has a row of dist.width for each member or one for all, or is one number, at these flat elements.
Expr at_elements(const Dist& dist, const Expr& rows, const Index& elements);

// One way to write a distribution.
struct Form {
  using Conversion = std::vector<Expr> (*)(const std::vector<Expr>& given);

  template <std::derived_from<ParametricFamily> F>
  Form(std::shared_ptr<F> own) : parameters(own->parameters()), family(std::move(own)) {}
  Form(std::vector<Parameter> parameters, std::shared_ptr<const ParametricFamily> family, Conversion convert)
      : parameters(std::move(parameters)), family(std::move(family)), convert(convert) {}

  std::vector<Parameter> parameters;
  std::shared_ptr<const ParametricFamily> family;
  Conversion convert = nullptr;  // to the family's own parameters
};

// The first gives the positional parameters, and the others go by name.
using Forms = std::vector<Form>;

}  // namespace bmod
