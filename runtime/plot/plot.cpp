#include "runtime/plot/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/io/text_file.hpp"
#include "runtime/plot/subject.hpp"
#include "runtime/query/asking.hpp"

namespace bmod {
namespace {

struct PlotKind {
  std::string_view name;
  PendingFigure (*prepare)(const PlotCall& call);
};

constexpr std::array kinds{
    PlotKind{"density", density_plot}, PlotKind{"cdf", cdf_plot},       PlotKind{"trace", trace_plot},
    PlotKind{"pairs", pairs_plot},     PlotKind{"forest", forest_plot}, PlotKind{"simplex", simplex_plot},
    PlotKind{"updates", updates_plot}, PlotKind{"check", check_plot},   PlotKind{"band", band_plot},
};

// More densities than this on one pair of axes are easier to read as a forest.
constexpr std::size_t most_overlaid = 4;

std::string_view usual_kind(const PlotCall& call) {
  if (call.options.has("x") || call.options.has("points")) return "band";
  const auto is_long = [](const Subject& subject) {
    return subject.posterior && subject.size() > most_overlaid && subject.values.element != Element::text;
  };
  return std::ranges::any_of(call.subjects(), is_long) ? "forest" : "density";
}

const PlotKind& kind_of(const PlotCall& call) {
  const Bound& options = call.options;
  const std::string name = options.has("kind") ? options.string("kind") : std::string(usual_kind(call));
  const auto found = std::ranges::find(kinds, name, &PlotKind::name);
  if (found == kinds.end()) {
    std::vector<std::string> names;
    for (const PlotKind& kind : kinds) names.emplace_back(kind.name);
    const auto near = nearest_name(name, names);
    throw Error("there is no kind of plot called \"{}\"", name)
        .hint("{}the kinds are {}", near ? fmt::format("did you mean \"{}\"? In all, ", *near) : "",
              fmt::join(names, ", "))
        .at(options.find("kind")->span);
  }
  for (const std::string_view option : {"x", "points"}) {
    if (name == "band" || !options.has(option)) continue;
    throw Error("`{}=` goes with kind=\"band\", not with \"{}\"", option, name).at(options.find(option)->span);
  }
  return *found;
}

std::string file_named(const Bound& options) {
  const std::string file = options.string("to");
  if (!options.has("to") || extension_of(file) == ".svg") return file;
  throw Error("a plot is written as SVG, so its file's name must end in .svg")
      .hint("write to=\"{}.svg\"", file.empty() ? "plot" : std::filesystem::path(file).replace_extension().string())
      .at(options.find("to")->span);
}

std::string basis_note(Basis basis) {
  if (basis == Basis::prior) return "The observations are ignored: this is the prior.";
  const char* estimate = basis == Basis::mle   ? "maximum-likelihood estimate"
                         : basis == Basis::map ? "posterior mode"
                                               : "posterior mean";
  return fmt::format("The {} is plugged in, so its uncertainty is left out.", estimate);
}

}  // namespace

Value make_plot(const PlotRequest& request) {
  const Bound options = request.arguments.bind("plot(..., kind=, x=, points=, using=, title=, to=)");
  if (options.rest().empty()) throw Error("`plot` needs something to draw").hint("write plot theta");
  const PlotCall call{
      request, options, {options.has("using") ? basis_named(options.string("using")) : Basis::posterior}};
  const std::string file = file_named(options), title = options.string("title");

  const auto figure = in_time(request.inference, [&] {
    const PendingFigure draw = kind_of(call).prepare(call);
    return std::make_shared<Figure>(request.inference.provenance.is_stand_in ? Figure() : draw());
  });
  figure->title = title;
  figure->file_as_written = file;
  if (!file.empty()) figure->file = request.resolve(file);
  if (call.viewpoint.basis != Basis::posterior) figure->notes.push_back(basis_note(call.viewpoint.basis));
  if (!request.inference.provenance.reliable) figure->notes.emplace_back("UNRELIABLE: the fit failed its diagnostics.");
  return figure;
}

std::shared_ptr<const Figure> illustrate(Inference& inference, const Value& value, const std::string& name) {
  if (inference.provenance.is_stand_in || (value.known() && !value.object())) return nullptr;
  const Provenance provenance = inference.provenance;
  const std::vector<Diagnostic> warnings = inference.warnings;
  std::shared_ptr<Figure> figure;
  try {
    const TimeLimit limit(inference.settings.time_limit);
    const Subject subject = subject_of(inference, value, name, {}, {});
    const bool is_forest = subject.size() > 1 && subject.values.element != Element::text;
    figure = std::make_shared<Figure>(is_forest ? forest_of({&subject, 1}, inference.settings.level)
                                                : densities_of({&subject, 1}));
    figure->aspect = 0.25;
  } catch (const Error&) {
    figure = nullptr;  // an answer stands without a picture: an improper prior, say, has none
  }
  inference.provenance = provenance;
  inference.warnings = warnings;
  return figure;
}

}  // namespace bmod
