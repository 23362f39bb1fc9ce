#include "runtime/query/point_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/plan/selection.hpp"
#include "runtime/query/part_estimate.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/solution/worksheet.hpp"

namespace bmod {
namespace {

// Whether e, which is `found` at one maximum of a part, is the same at the others. It is a function of that part alone.
// A climb ends only within about the root of the rounding.
bool is_same_at_ties(const Expr& e, const Expr& found, const Points& ties) {
  constexpr double relative = 1e-4, of_zero = 1e-7;
  const UnknownSet own(ties.nodes);
  if (ties.count == 0 || !found.known() ||
      !std::ranges::all_of(unknowns_in(e), [&](const Expr& node) { return own.contains(node); }))
    return false;
  const std::vector<double> values = values_at(e, ties);
  const double largest = abs(found).range().high;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double wanted = found.value(i % e.size());
    if (!(std::abs(values[i] - wanted) <= relative * std::abs(wanted) + of_zero * largest)) return false;
  }
  return true;
}

Key key_of_nodes(const Part& part, const UnknownSet& set) {
  Key key = 0;
  for (const Unknown& unknown : part.unknowns) key = combine(key, set.contains(unknown.node) ? 1 : 0);
  return key;
}

// Naming an unknown changes the estimate only if it would otherwise have been summed out.
UnknownSet named_nuisances(const Part& part, const UnknownSet& named) {
  UnknownSet found;
  for (const Unknown& unknown : part.unknowns) {
    if (named.contains(unknown.node) && (is_like_a_gap(part, unknown) || is_label_array(unknown)))
      found.insert(unknown.node);
  }
  return found;
}

}  // namespace

Expr point_estimate(Inference& inference, const Expr& e, Maximise what, std::span<const Expr> integrated,
                    const Substitution& fixed) {
  const UnknownSet named(unknowns_in(e)), removed(integrated);
  const auto name_of_node = [&](const Expr& node) {
    return inference.model.unknowns()[*inference.model.position_of(node)].name;
  };
  for (const Expr& node : integrated) {
    if (named.contains(node))
      throw Error("`{}` is integrated out, so it has no value at the maximum", name_of_node(node));
  }
  if (takes_stand_in(inference)) return broadcast(1.0, e.size());

  Substitution definitions, values;
  std::vector<std::shared_ptr<PartEstimate>> doubted;
  for (Part& part : select(inference.model, {&e, 1}, Knowledge::posterior, true).parts) {
    if (std::erase_if(part.unknowns, [&](const Unknown& u) { return fixed(u.node).known(); }) > 0)
      part = part.rewritten(std::cref(fixed));
    if (part.unknowns.empty()) continue;
    const UnknownSet kept = named_nuisances(part, named);
    const Key key = combine(
        combine(combine(part.key(), key_of(what == Maximise::posterior ? "map" : "mle")), inference.settings.seed),
        combine(key_of_nodes(part, kept), key_of_nodes(part, removed)));
    const auto estimate = inference.planner->remembered<PartEstimate>(
        key, [&] { return estimate_part(inference, part, kept, removed, what); });
    for (const auto& [node, value] : estimate->definitions) definitions.set(node, value);
    inference.provenance.merge({estimate->method});
    const Expr found = with_inherited_error(inference, estimate->joined(), part, [&](const Part& moved) {
      return estimate_part(inference, moved, kept, removed, what).joined();
    });
    for (std::size_t first = 0; const auto& [node, value] : estimate->values)
      values.set(node, slice(found, std::exchange(first, first + value.size()), value.size()));
    if (estimate->warning) warn(inference, *estimate->warning);
    if (estimate->doubt) doubted.push_back(estimate);
    if (inference.worksheet)
      note_maximum(inference,
                   {part, estimate->maximised, estimate->is_whole, what, estimate->method, estimate->values});
  }
  Expr result = values(definitions(fixed(e)));
  for (const auto& estimate : doubted) {
    if (is_same_at_ties(definitions(e), result, estimate->ties)) {
      inference.planner->remark(
          fmt::format("That maximum is not unique, but the answer is the same at {} others.", estimate->ties.count));
    } else {
      cast_doubt(inference, *estimate->doubt);
    }
  }
  if (result.known() && std::ranges::any_of(result.values(), [](double x) { return std::isnan(x) && !is_missing(x); }))
    cast_doubt(inference, {"this is not a number at the maximum", "look for 0 / 0 or 0 * log(0) on a boundary"});
  if (result.known()) return result;
  const std::vector<Expr> unseen = unknowns_in(result);
  cast_doubt(inference,
             {fmt::format("no observation depends directly on `{}`, so the likelihood has no single maximum in it",
                          name_of_node(unseen[0])),
              "for a parameter of a hierarchy, integrate out the layer below it, as in mle(tau, integrate=theta)"});
  Substitution blanks;
  for (const Expr& node : unseen) blanks.set(node, broadcast(not_a_number, node.size()));
  return blanks(result);
}

}  // namespace bmod
