// A distribution as a script sees it: a Dist with shapes and labels, and with `.mean`, `.pdf(x)` and the rest.
#pragma once

#include <array>

#include "lang/values/arguments.hpp"
#include "stdlib/distributions/dist.hpp"

namespace bmod {

struct Form;

class Distribution : public Object {
 public:
  // `rng` serves `.sample(n)`.
  Distribution(Dist dist, Shape members, Shape event, Element element, std::shared_ptr<Rng> rng);

  std::string describe() const override;
  std::optional<Value> field(std::string_view name) const override;
  std::vector<std::string> field_names() const override;

  Shape shape() const;  // of one draw: the members' axes, then the event's

  // A Dist whose draws are laid out as `shape`, pairing labels. An error, which shows both shapes, unless this
  // stretches to that. A distribution of sequences (HMM) takes its length from it.
  Dist laid_out_as(const Shape& shape) const;

  // Draws, whose last axes are the event's, as a script sees them.
  Value as_drawn(const Array& draws) const { return into_fields ? into_fields(draws) : Value(draws); }

  Dist dist;
  Shape members;  // of size dist.count
  Shape event;    // of size dist.width: no axis for a number, one for a vector, two for a matrix
  Element element;
  std::shared_ptr<Rng> rng;
  // Of a simulator that gives a record: makes fields of the last axis of draws.
  std::function<Value(const Array& draws)> into_fields;
};

// A row of the table of distributions.
struct DistributionEntry {
  std::string_view name;
  std::string_view kind;       // its section of the manual: "Positive"
  std::string_view signature;  // as in the manual
  std::string_view help;
  std::string_view formula;
  std::string_view example;  // a call with known arguments, which the tests run
  // Checks known parameters, and refuses an unknown that is passed directly where its prior allows forbidden values.
  Value (*make)(const Arguments& arguments, const std::shared_ptr<Rng>& rng);
  const std::vector<Form>& (*forms)() = nullptr;  // its parameterisations, unless it is built from other distributions
  // Parameters that say how to read the observed values. Data that are drawn again do not need them.
  std::array<std::string_view, 2> flags_of_data = {};
};

std::span<const DistributionEntry> distribution_table();

// The first member of `dist` that no value of the unknowns could make produce `observed`, and why not:
// "a count is a whole number, 0 or more".
struct Impossible {
  std::size_t member;
  std::string reason;
};
std::optional<Impossible> find_impossible(const Dist& dist, std::span<const double> observed);

}  // namespace bmod
