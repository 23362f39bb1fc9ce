// What the distributions that are built from others share.
#pragma once

#include "stdlib/distributions/built/point_mass.hpp"
#include "stdlib/distributions/reading.hpp"

namespace bmod {

Dist make_mixture(DistArgument weights, std::vector<Dist> parts, std::size_t count);

// Reading a call.

// The distribution that an argument holds. A number is a point mass if `allows_number`.
Distribution distribution_in(const Value& value, const std::string& what, Span span, bool allows_number = false);
Distribution scalar_distribution_in(const Bound& bound, std::string_view parameter);
// `[d1, d2]`, which must give values of one shape and kind; they are put in the order of `axis` if both have labels.
std::vector<Distribution> distributions_in(const Bound& bound, std::string_view parameter, const Axis& axis);
Element element_of(std::span<const Distribution> parts);
// A part of a distribution with these members: it keeps a single member if they all share it.
Dist part_for(const Distribution& part, const Shape& members, const Shape& event);

struct Bounds {
  Array lower, upper;
};
Bounds bounds_in(const Bound& bound);  // `lower` and `upper`, which are infinite if left out

// Working with parts.

// A part with `count` members: each of its own, repeated as often as that takes.
Dist with_count(const Dist& part, std::size_t count);
bool any_part_periodic(const Dist& dist);
std::optional<Dist> with_parts_reordered(Dist dist, const Index& order);
Support union_of(std::span<const Dist> parts, std::size_t count);
// The log densities of alternatives at x. Where one has a point mass, the densities of the others count for nothing.
// `are_chosen`, if given, says for each whether it is an alternative at all.
std::vector<Expr> comparable_log_densities(std::span<const Dist> parts, const Expr& x, std::size_t count,
                                           std::span<const Expr> are_chosen = {});
// The known values at which a member may have a point mass, sorted. Of a count only the mode is listed.
std::vector<double> atoms_of(const Dist& dist);
// The mode of each member: its heaviest point mass, if it has one beside a density.
Expr mode_with_atoms(const Dist& dist);
// Draws each member from the part that `chosen` names for it, or NaN if it names none.
void draw_from_chosen(std::span<const Dist> parts, std::span<const std::size_t> chosen, Rng& rng,
                      std::span<double> out);

// A family whose parameters are single numbers, stored in the order of their names.
class BuiltFamily : public Family {
 public:
  BuiltFamily(std::string_view name, std::vector<std::string> parameters)
      : name_(name), parameters_(std::move(parameters)) {}

  std::string_view name() const override { return name_; }
  std::vector<std::string> parameter_names() const override { return parameters_; }
  Expr parameter(const Dist& dist, std::string_view name) const override;
  bool is_normalised(const Dist& dist) const override;

 private:
  std::string_view name_;
  std::vector<std::string> parameters_;
};

}  // namespace bmod
