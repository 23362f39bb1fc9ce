#include "runtime/plot/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "runtime/io/text_file.hpp"
#include "runtime/plot/subject.hpp"
#include "runtime/query/questions/asking.hpp"

namespace bmod {
namespace {

struct PlotKind {
  std::string_view name;
  PendingFigure (*prepare)(const PlotCall& call);
  std::string_view options;  // beyond those that all kinds take

  bool takes(std::string_view option) const {
    std::istringstream words{std::string(options)};
    return std::find(std::istream_iterator<std::string>(words), {}, option) != std::istream_iterator<std::string>();
  }
};

constexpr std::array kinds{
    PlotKind{"density", density_plot, "xlabel ylabel xlim ylim log by panels shade likelihood"},
    PlotKind{"cdf", cdf_plot, "xlabel ylabel xlim ylim log by panels"},
    PlotKind{"trace", trace_plot, "xlabel ylabel xlim ylim log"},
    PlotKind{"rank", rank_plot, "xlabel ylabel ylim level"},
    PlotKind{"pairs", pairs_plot, ""},
    PlotKind{"forest", forest_plot, "xlabel ylabel xlim log by level"},
    PlotKind{"simplex", simplex_plot, ""},
    PlotKind{"updates", updates_plot, "xlabel ylabel xlim ylim"},
    PlotKind{"check", check_plot, "xlabel ylabel xlim ylim log by level stat"},
    PlotKind{"survival", survival_plot, "xlabel ylabel xlim ylim log by panels level"},
    PlotKind{"loo_pit", loo_pit_plot, "xlabel ylabel ylim by level"},
    PlotKind{"band", band_plot, "xlabel ylabel xlim ylim log by panels level x points step"},
};

constexpr std::string_view plot_signature =
    "plot(..., kind=, x=, points=, by=, stat=, shade=, likelihood=, level=, step=, panels=, using=, title=, xlabel=, "
    "ylabel=, labels=, xlim=, ylim=, log=, aspect=, caption=, to=)";

// More densities than this on one pair of axes are easier to read as a forest.
constexpr std::size_t most_overlaid = 4;

std::string_view usual_kind(const PlotCall& call) {
  const Bound& options = call.options;
  const auto is_function = [](const Argument* argument) { return argument->value.object<Function>() != nullptr; };
  if (options.has("stat")) return "check";
  if (options.has("x") || options.has("points") || options.has("step") ||
      std::ranges::any_of(options.rest(), is_function))
    return "band";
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
  for (const Argument& option : call.request.arguments.list) {
    std::vector<std::string> takers;
    for (const PlotKind& kind : kinds) {
      if (kind.takes(option.name)) takers.push_back(fmt::format("\"{}\"", kind.name));
    }
    if (takers.empty() || found->takes(option.name)) continue;
    throw Error("`{}=` goes with kind={}, not with \"{}\"", option.name, listed(takers, "or"), name).at(option.span);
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

double aspect_of(const Bound& options) {
  const double aspect = options.number("aspect", 1);
  if (aspect >= 0.1 && aspect <= 3) return aspect;
  throw Error("`aspect` is a panel's height over its width, from 0.1 to 3, but it is {}", written(aspect))
      .at(options.find("aspect")->span);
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
  const Bound options = request.arguments.bind(plot_signature);
  if (options.rest().empty()) throw Error("`plot` needs something to draw").hint("write plot theta");
  const bool is_dry = request.inference.provenance.is_stand_in;
  const PlotCall call{request,
                      options,
                      {basis_named(options.string("using", "posterior"))},
                      axis_choice(options, 'x', is_dry),
                      axis_choice(options, 'y', is_dry)};
  const double aspect = aspect_of(options);
  const bool has_caption = call.flag("caption", true);
  const std::string file = file_named(options), title = options.string("title");

  const auto figure = in_time(request.inference, [&] {
    const PendingFigure draw = kind_of(call).prepare(call);
    return std::make_shared<Figure>(takes_stand_in(request.inference) ? Figure() : draw());
  });
  apply_axes(call.x_axis, call.y_axis, *figure);
  figure->title = title;
  if (options.has("aspect")) figure->aspect = aspect;
  figure->file_as_written = file;
  if (!file.empty()) figure->file = request.resolve(file);
  if (call.viewpoint.basis != Basis::posterior) figure->notes.push_back(basis_note(call.viewpoint.basis));
  if (!has_caption) figure->notes.clear();
  figure->is_reliable = request.inference.provenance.reliable;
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
