// The distribution of one quantity, in the form that plots need: point masses, and a density for the rest.
#pragma once

#include "runtime/plot/sample.hpp"
#include "runtime/plot/subject.hpp"

namespace bmod {

struct Profile {
  using Curve = std::function<std::vector<double>(const std::vector<double>&)>;

  std::string name;
  Element element = Element::number;
  Range view;  // where nearly all of it lies. If it is whole, `density` gives the mass at each whole number.
  Range support;
  std::vector<double> values, masses;
  Curve density;  // empty if the masses are all that there is
  Curve cdf;
  std::size_t draws = 0;       // that it is estimated from; 0 if it is exact
  std::optional<Sample> data;  // for known values, which are counted and not smoothed

  double mass_at(double value) const;
};

// Whole numbers that span more than this are drawn as a curve.
constexpr double most_bars = 120;

// Of a single unknown, or of all the elements of known data.
Profile profile_of(const Subject& subject);

// Where nearly all of a distribution lies, short of a heavy tail, and up to a bound of its support that is near.
Range view_of(const std::function<double(double)>& quantile, Range support);

// The likeliest values of the profiles, up to `most_labels` of them. Texts are in alphabetical order.
constexpr std::size_t most_labels = 30;
std::vector<double> labels_in(std::span<const Profile> profiles);

// A profile that is over `most_widths` times as wide as the narrowest is cut short.
Range shared_view(std::span<const Profile> profiles, double most_widths = 15);

// The profiles on one pair of axes.
Panel density_panel(std::span<const Profile> profiles, std::span<const Ink> inks, Range view);

// Says which profiles are estimates, and which run on beyond the view.
void add_notes(std::span<const Profile> profiles, Range view, Figure& figure);

}  // namespace bmod
