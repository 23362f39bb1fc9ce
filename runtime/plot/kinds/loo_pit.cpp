// Where each observation falls in its prediction from the others. If the model is right, those places are uniform.
#include "runtime/plot/checks/pit.hpp"
#include "runtime/plot/checks/uniform_band.hpp"

namespace bmod {

PendingFigure loo_pit_plot(const PlotCall& call) {
  Figure figure;
  Observed observed = observed_of(call, "loo_pit", most_groups(call), figure);
  check_has_pits(call.inference().model, observed);
  if (call.viewpoint.basis != Basis::posterior)
    throw Error("a loo_pit plot predicts each observation from the others, so it takes no `using=`")
        .at(call.options.find("using")->span);
  return [=, &call, level = call.level()]() mutable {
    thin_rows(observed, figure);
    figure.notes.push_back(
        fmt::format("If the model is right, the line stays in the band with probability {:g}%, and p is the chance "
                    "that it strays as far. "
                    "Above and then below: the predictions are too narrow. Below and then above: too wide.",
                    100 * level));
    const std::vector<double> all = loo_pits(call.inference(), observed, figure);
    for (const Group& group : observed.groups) {
      const std::vector<double> pits = picked(all, group.rows);
      const UniformBand band(pits.size(), level);
      Panel panel{group.title,
                  {fmt::format("LOO-PIT of {}", observed.name)},
                  {"ECDF − uniform"},
                  {band.region(), {.ink = {0}}}};
      band.trace(pits, panel.marks.back());
      panel.remark = "p " + band.tail_text(pits);
      panel.cover_marks();
      panel.x.pad(0.02);
      panel.y.pad();
      figure.panels.push_back(std::move(panel));
    }
    arrange_panels(figure);
    return figure;
  };
}

}  // namespace bmod
