#include "runtime/query/posterior/replayed.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/plan/planner.hpp"

namespace bmod {
namespace {

constexpr std::size_t few_replayed = 64;

// The values of some expressions at the draws of a run, as unknowns of their own.
class ReplayedValues : public Sampler {
 public:
  ReplayedValues(std::shared_ptr<Replayable> run, std::vector<Expr> nodes, Expr values)
      : run_(std::move(run)), nodes_(std::move(nodes)), values_(std::move(values)) {}

  const Points& points() const override {
    const Points& outline = run_->outline();
    Points& held = values_.size() > few_replayed ? run_->last_replayed : points_;
    if (held.count == outline.count && held.nodes[0].key() == nodes_[0].key()) return held;
    held = Points();
    limits::check_array_size(static_cast<double>(outline.count) * static_cast<double>(values_.size()));
    std::vector<double> rows;
    rows.reserve(outline.count * values_.size());
    run_->replay(values_,
                 [&](const double* cells, std::size_t used) { append_lanes(cells, values_.size(), used, rows); });
    return held = {nodes_, outline.count, std::move(rows), outline.weights, outline.chains};
  }

  Diagnostics diagnostics() const override { return run_->diagnostics(); }
  std::optional<Diagnostic> doubt() const override { return run_->doubt(); }
  bool extend(std::size_t count) override { return run_->extend(count); }
  Estimates log_evidence() override { return run_->log_evidence(); }
  DrawStatistics statistics() const override { return run_->statistics(); }

 private:
  std::shared_ptr<Replayable> run_;
  std::vector<Expr> nodes_;
  Expr values_;
  mutable Points points_;
};

// The largest parts of the roots that rest on the core alone. A threshold stays outside, where rare branches are
// sought.
std::vector<Expr> parts_resting_on(const UnknownSet& core, std::span<const Expr> roots) {
  KeySet inside, listed;
  std::vector<Expr> parts;
  const auto list = [&](const Expr& node) {
    if (inside.contains(node.key()) && listed.insert(node.key()).second) parts.push_back(node);
  };
  for (const Expr& node : topological(roots)) {
    if (node.known()) continue;
    const bool is_threshold = node->kind == Kind::map && node.size() <= roots[0].size() &&
                              (is_comparison(node->op) || node.is(Op::min) || node.is(Op::max));
    const auto is_inside = [&](const Expr& arg) { return arg.known() || inside.contains(arg.key()); };
    if (node->kind == Kind::unknown ? core.contains(node)
                                    : !is_threshold && std::ranges::all_of(node->args, is_inside)) {
      inside.insert(node.key());
    } else {
      std::ranges::for_each(node->args, list);
    }
  }
  std::ranges::for_each(roots, list);
  return parts;
}

bool only_picks(const Expr& e) {
  return std::ranges::all_of(topological({&e, 1}), [](const Expr& node) {
    return node->args.empty() || node->kind == Kind::gather || node->kind == Kind::concat;
  });
}

// The mean of a square is that of its base, squared, plus its variance.
Estimates columns_of(Estimates table, Tabled what, std::size_t width, bool is_square) {
  if (what == Tabled::descriptions) return table;
  Estimates taken;
  for (std::size_t first = 0; first < table.values.size(); first += width) {
    const double *const values = &table.values[first], *const errors = &table.errors[first];
    if (is_square) {
      taken.values.push_back(values[0] * values[0] + values[1] * values[1]);
      taken.errors.push_back(2 * (std::abs(values[0]) * errors[0] + values[1] * errors[1]));
      continue;
    }
    const std::size_t from = what == Tabled::means ? 0 : 2, to = what == Tabled::means ? 1 : width;
    taken.values.insert(taken.values.end(), values + from, values + to);
    taken.errors.insert(taken.errors.end(), errors + from, errors + to);
  }
  return taken;
}

}  // namespace

Replayable* replayable_under(const Posterior& posterior, const Expr& e) {
  for (const auto& fit : posterior.fits()) {
    auto* const run = dynamic_cast<Replayable*>(fit->sampler.get());
    if (run == nullptr || e.known()) continue;
    const UnknownSet core(fit->core.nodes());
    if (std::ranges::all_of(unknowns_in(e), [&](const Expr& node) { return core.contains(node); })) return run;
  }
  return nullptr;
}

std::optional<Expr> tabulated(const Posterior& posterior, const Expr& e, Tabled what, std::span<const double> levels,
                              const std::function<Expr(const Expr&)>& by_draws) {
  Replayable* const run = replayable_under(posterior, e);
  if (run == nullptr) return std::nullopt;
  const bool is_square = what == Tabled::means && e.is(Op::square);
  std::optional<Marginals> found =
      posterior.inference().settings.tolerance ? std::nullopt : run->marginals(is_square ? e.arg(0) : e, levels);
  const std::size_t most_at_once = std::max<std::size_t>(Replayable::most_kept / run->outline().count, 1);
  if (!found && (run->keeps_all() || e.size() <= most_at_once)) return std::nullopt;
  if (!found) {
    const std::vector<double> blanks(e.size() * (2 + levels.size()));
    found = {{blanks, blanks}, consecutive(e.size())};
  }

  Estimates table = columns_of(std::move(found->table), what, 2 + levels.size(), is_square);
  const std::size_t width = table.values.size() / e.size();
  for (std::span<const std::uint32_t> left = found->unsettled; !left.empty();) {
    const Index elements(left.begin(), left.begin() + std::ssize(left.first(std::min(left.size(), most_at_once))));
    const Expr rows = by_draws(narrow(e, elements)), errors = errors_of(rows);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      table.values[elements[k / width] * width + k % width] = rows.value(k);
      table.errors[elements[k / width] * width + k % width] = errors.value(k);
    }
    left = left.subspan(elements.size());
  }
  posterior.inference().planner->remark(fmt::format("The answer is estimated from {} draws.", run->outline().count));
  return Expr(std::move(table.values), std::move(table.errors));
}

std::optional<Narrowed> narrowed(const Posterior& posterior, std::vector<Expr> roots, std::vector<Unknown> forms) {
  std::erase_if(roots, [](const Expr& root) { return !root; });
  std::ranges::move(Part{forms}.expressions(), std::back_inserter(roots));
  for (std::size_t k = 0; k < posterior.fits().size(); ++k) {
    const Fit& fit = *posterior.fits()[k];
    const auto run = std::dynamic_pointer_cast<Replayable>(fit.sampler);
    if (!run || (run->keeps_all() && !std::ranges::all_of(roots, only_picks))) continue;
    const std::vector<Expr> parts = parts_resting_on(UnknownSet(fit.core.nodes()), roots);
    if (parts.empty()) continue;
    const Expr values = concat(parts);
    // A run that could keep all is spared from making the effects for a question about a few scales.
    if (run->keeps_all() && (values.size() > few_replayed || !run->is_at_hand(values))) continue;

    Narrowed found{posterior.fits(), std::move(forms)};
    Fit own{.key = combine(fit.key, values.key()), .method = fit.method};
    for (const Expr& part : parts) {
      const Expr node = Expr::unknown(combine(own.key, part.key()), part.size(), part.range());
      own.core.unknowns.push_back({node, make_flat({}, part.size()), "this quantity", {Axis(part.size())}});
      found.change.set(part, node);
    }
    own.sampler = std::make_shared<ReplayedValues>(run, own.core.nodes(), values);
    own.model_doubt = fit.doubt();
    found.fits[k] = std::make_shared<const Fit>(std::move(own));
    for (Unknown& form : found.forms) form.prior = form.prior.rewritten(std::cref(found.change));
    return found;
  }
  return std::nullopt;
}

}  // namespace bmod
