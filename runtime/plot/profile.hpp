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
  double bin_width = 0;        // of their histogram, if it must match others
  bool is_log = false;         // all this is of the log to base 10
  enum class Role : std::uint8_t { posterior, prior, likelihood };
  Role role = Role::posterior;
  std::function<bool(double)> is_shaded;
  std::string shade_label;

  double mass_at(double value) const;
};

// Whole numbers that span more than this are drawn as a curve.
constexpr double most_bars = 120;

// Of a single unknown, or of all the elements of known data.
Profile profile_of(const Subject& subject, const AxisChoice& axis = {});

// Of a single unknown whose profile is `posterior`, with any others integrated out. It is scaled to a total of 1.
Profile likelihood_of(const Subject& subject, const Profile& posterior, const AxisChoice& axis, Figure& figure);

// What `shade=` asks for, as an event of a single unknown. Nothing if it is an event of some other quantity.
struct Shade {
  Expr event;
  std::string name;
  double level = 0;  // of an interval that was asked for by its probability
};
std::optional<Shade> shade_for(const Argument& shade, const Subject& subject);
void add_shade(const Shade& shade, const Subject& subject, Profile& profile);

// A round width, near that of the Freedman-Diaconis rule.
double bin_width_for(const Sample& data);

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
