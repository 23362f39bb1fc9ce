// The posterior after each observation: a panel for each, with the one before it dashed.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

// Lends the inference another model until the end of the block, and keeps its doubts from the answer. Its fit gets
// little work, since it may be improper.
class BorrowedModel {
 public:
  BorrowedModel(Inference& inference, Model model)
      : inference_(inference),
        own_(std::exchange(inference.model, std::move(model))),
        settings_(inference.settings),
        provenance_(std::exchange(inference.provenance, {})),
        warnings_(inference.warnings) {
    constexpr double most_seconds = 5;
    inference.settings.time_limit = std::min(settings_.time_limit, most_seconds);
  }
  BorrowedModel(const BorrowedModel&) = delete;
  BorrowedModel& operator=(const BorrowedModel&) = delete;
  ~BorrowedModel() {
    inference_.model = std::move(own_);
    inference_.settings = settings_;
    inference_.provenance = provenance_;
    inference_.warnings = std::move(warnings_);
  }

 private:
  Inference& inference_;
  Model own_;
  Settings settings_;
  Provenance provenance_;
  std::vector<Diagnostic> warnings_;
};

// The observations that bear on an expression, in the script's order. An event or a factor counts as one.
class History {
 public:
  History(const Model& model, const Expr& e) : model_(model) {
    UnknownSet connected;
    for (const Part& part : select(model, {&e, 1}, Knowledge::posterior).parts) {
      for (const Unknown& unknown : part.unknowns) {
        connected.insert(unknown.node);
        has_improper_prior_ = has_improper_prior_ || unknown.prior.is_improper();
      }
    }
    for (std::size_t k = 0; k < model.terms().size(); ++k) {
      const Term& term = model.terms()[k];
      const auto is_connected = [&](std::size_t unknown) { return connected.contains(model.unknowns()[unknown].node); };
      const bool counts =
          term.kind != Term::Kind::prior_factor && std::ranges::any_of(model.unknowns_of_term(k), is_connected);
      ends_.push_back(length() + (!counts ? 0 : term.kind == Term::Kind::observation ? term.dist.count : 1));
    }
  }

  std::size_t length() const { return ends_.empty() ? 0 : ends_.back(); }

  bool has_improper_prior() const { return has_improper_prior_; }

  Model after(std::size_t count) const {
    Model model;
    for (const Unknown& unknown : model_.unknowns()) model.add(unknown);
    for (std::size_t k = 0; k < ends_.size(); ++k) {
      Term term = model_.terms()[k];
      if (start(k) < ends_[k] && count <= start(k)) continue;
      if (start(k) < count && count < ends_[k]) {
        term.dist = term.dist.take(consecutive(count - start(k)));
        term.value = slice(term.value, 0, term.dist.size());
      }
      model.add(std::move(term));
    }
    return model;
  }

  // The value of observation number `count`, if it is a single number and not the code of a text.
  std::optional<double> latest(std::size_t count) const {
    const auto k = static_cast<std::size_t>(std::ranges::lower_bound(ends_, count) - ends_.begin());
    const Term& term = model_.terms()[k];
    if (term.kind != Term::Kind::observation || term.dist.width != 1 ||
        term.dist.support().kind == Support::Kind::listed)
      return std::nullopt;
    return term.value.value(count - 1 - start(k));
  }

 private:
  std::size_t start(std::size_t term) const { return term == 0 ? 0 : ends_[term - 1]; }

  const Model& model_;
  bool has_improper_prior_ = false;
  std::vector<std::size_t> ends_;  // for each term, the observations up to and including it
};

// Every count if there are few. Otherwise they grow by a steady ratio, as early observations teach the most.
std::vector<std::size_t> counts_to_show(std::size_t total, std::size_t most) {
  const std::size_t shown = total <= most ? total : std::min<std::size_t>(most, 9);
  std::vector<std::size_t> counts{0};
  for (std::size_t k = 0; k < shown; ++k) {
    const double share = shown == 1 ? 1 : static_cast<double>(k) / static_cast<double>(shown - 1);
    const auto steady = static_cast<std::size_t>(std::round(std::pow(static_cast<double>(total), share)));
    counts.push_back(std::max(counts.back() + 1, steady));
  }
  return counts;
}

// Under an improper prior the first few observations may leave no distribution to draw.
std::optional<Profile> profile_after(Inference& inference, Model model, Subject subject, const Viewpoint& viewpoint) {
  const BorrowedModel earlier(inference, std::move(model));
  try {
    subject.posterior.emplace(inference, subject.values.data, viewpoint);
    Profile profile = profile_of(subject);
    return inference.provenance.reliable ? std::optional(std::move(profile)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string step_title(const History& history, std::size_t count, bool shows_each) {
  const std::optional<double> value = shows_each ? history.latest(count) : std::nullopt;
  return value ? fmt::format("n = {}: saw {:.6g}", count, *value) : fmt::format("n = {}", count);
}

// One scale lets the eye compare heights, unless it would flatten the first panels.
void share_heights(std::vector<Panel>& panels) {
  const auto height = [](Panel& panel) -> double& { return (panel.y.rows.empty() ? panel.y : panel.x).high; };
  double lowest = infinity, highest = 0;
  for (Panel& panel : panels) {
    lowest = std::min(lowest, height(panel));
    highest = std::max(highest, height(panel));
  }
  if (highest > 6 * lowest) return;
  for (Panel& panel : panels) height(panel) = highest;
}

Panel step_panel(std::optional<Profile> before, Profile after, Range view) {
  std::vector<Profile> profiles{std::move(after)};
  std::vector<Ink> inks{{0}};
  const std::string name = std::exchange(profiles[0].name, "after");
  if (before) {
    before->name = "before";
    profiles.insert(profiles.begin(), std::move(*before));
    inks.insert(inks.begin(), {.series = 1, .is_dashed = true});
  }
  Panel panel = density_panel(profiles, inks, view);
  (panel.y.rows.empty() ? panel.x : panel.y).title = name;
  return panel;
}

Subject updated_subject(const PlotCall& call) {
  const Argument& argument = call.only_argument("updates");
  Subject subject = call.subjects()[0];
  if (argument.value.object() || !subject.posterior) {
    throw Error("kind=\"updates\" needs an unknown, but `{}` is {}", subject.name,
                argument.value.object() ? argument.value.describe() : "known")
        .at(argument.span);
  }
  if (subject.size() > 1) {
    throw Error("kind=\"updates\" follows a single unknown, but `{}` has {} elements", subject.name, subject.size())
        .hint("plot one of them, such as {}", subject.element(0).name)
        .at(argument.span);
  }
  if (call.viewpoint.basis == Basis::prior)
    throw Error("using=\"prior\" ignores the observations, so there are no updates to show");
  return subject.element(0);
}

}  // namespace

PendingFigure updates_plot(const PlotCall& call) {
  const Subject subject = updated_subject(call);
  const History history(call.inference().model, subject.values.data);
  if (history.length() == 0) {
    throw Error("nothing has been observed that bears on `{}`, so there are no updates to show", subject.name)
        .hint("put the `plot` below the `observe`")
        .at(subject.span);
  }
  return [=, &call] {
    Figure figure;
    const std::vector<std::size_t> counts = counts_to_show(history.length(), subject.posterior->has_sampler() ? 6 : 12);
    std::vector<std::optional<Profile>> steps(history.has_improper_prior() ? 1 : 0);
    for (const std::size_t count : std::span(counts).subspan(steps.size())) {
      steps.push_back(count == history.length()
                          ? profile_of(subject)
                          : profile_after(call.inference(), history.after(count), subject, call.viewpoint));
    }
    std::vector<Profile> posteriors;
    std::vector<std::string> left_out;
    for (std::size_t k = 1; k < steps.size(); ++k)
      steps[k] ? posteriors.push_back(*steps[k]) : left_out.push_back(std::to_string(counts[k]));
    const Range view = shared_view(posteriors, 3);
    for (std::size_t k = 1; k < steps.size(); ++k) {
      if (!steps[k]) continue;
      figure.panels.push_back(step_panel(steps[k - 1], *steps[k], view));
      figure.panels.back().title = step_title(history, counts[k], counts.size() > history.length());
    }
    share_heights(figure.panels);
    figure.columns = figure.panels.size() == 4 ? 2 : std::min<std::size_t>(3, figure.panels.size());
    figure.aspect = figure.columns == 1 ? 0.5 : 0.6;
    figure.notes.push_back(fmt::format("The posterior after the first n of {} observations{}.", history.length(),
                                       steps[0] ? ", starting from the prior" : ""));
    if (!left_out.empty())
      figure.notes.push_back(fmt::format("No proper, reliable posterior was found for n = {}.", listed(left_out)));
    add_notes({&posteriors.back(), 1}, view, figure);
    return figure;
  };
}

}  // namespace bmod
