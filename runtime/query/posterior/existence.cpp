// Whether a mean that a method has found is one at all.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/optimise/far_mean.hpp"
#include "runtime/infer/reduce/branches.hpp"
#include "runtime/infer/reduce/tails.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {
namespace {

std::size_t finite_count(const Expr& known) {
  return std::ranges::count_if(known.values(), [](double x) { return std::isfinite(x); });
}

Diagnostic no_mean() {
  return {"this mean does not exist: the quantity grows faster than its density falls, far out or at a pole",
          "ask for a median, an interval or a probability instead"};
}

Diagnostic far_mean(std::string_view kind) {
  return {fmt::format("much of this {} comes from huge values that are too rare for any draw to meet", kind),
          "ask for a median or an interval instead, or use firmer priors"};
}

// A divergence counts if its part within the reach of a double would show in the answer.
Expr unless_divergent(const Expr& found, std::span<const Divergence> divergences) {
  std::vector<double> values = found->values, errors = errors_of(found)->values;
  for (std::size_t i = 0; i < divergences.size(); ++i) {
    const double size = std::abs(values[i]);
    if (!std::isfinite(size) || !(divergences[i].size > std::clamp(errors[i], 1e-6 * size, 1e-2 * size))) continue;
    values[i] = divergences[i].value;
    errors[i] = 0;
  }
  const Expr checked(std::move(values), std::move(errors));
  return checked.key() == Expr(found->values).key() ? found : checked;
}

}  // namespace

// A formula may hide a factor that has no mean. Integrating it leaves no trace but its doubts.
Expr Posterior::with_hidden_factors(const Expr& f, const Expr& found) const {
  const Expr exposed = forms_.with_tails_exposed(f);
  if (!exposed) return found;
  Provenance provenance = inference_->provenance;
  auto account = std::exchange(inference_->planner->account, std::nullopt);
  const std::optional<Expr> exact = exact_conditional_mean(exposed, Purpose::answer);
  const Expr exists = less(abs(exact ? *exact : sampled_mean(exposed, Purpose::answer)), infinity);
  inference_->planner->account = std::move(account);
  provenance.reliable = inference_->provenance.reliable;
  inference_->provenance = provenance;
  return exists.is_all(1) ? found : select(either(exists, equal(abs(found), infinity)), found, not_a_number);
}

// Formulas and sums follow a power tail themselves, but nothing reaches as far as an exponential or as close as a pole.
std::vector<Divergence> Posterior::divergences_of(const Expr& f, bool is_drawn) const {
  if (origin_->are_leaves_fitted) return unforced().divergences_of(f, is_drawn);
  std::vector<Expr> roots = Part{origin_->selection.leaves}.expressions();
  roots.push_back(f);
  const bool is_explosive = may_outgrow_tails(roots);
  const auto has_heavy_tail = [](const auto& fit) { return fit->quadrature && fit->quadrature->has_heavy_tail(); };
  if (!is_explosive && !is_drawn && std::ranges::none_of(fits_, has_heavy_tail)) return {};
  const Expr whole = given_ ? select(given_, resolved(f), 0.0) : resolved(f);
  if (std::isfinite(whole.range().high - whole.range().low)) return {};
  const Part under = part_under(whole);
  // Draws of what has no variance mostly fall short of its mean, by more than their error shows.
  const UnknownSet heavy = heavy_unknowns(whole, under.unknowns, is_drawn ? 2 : 1);
  if (!is_explosive && heavy.size() == 0) return {};

  // A child's draw stays put as its parents move, so the child is also held at one of its quantiles, and averaged over.
  const Expr exposed = forms_.with_tails_exposed(whole, under.unknowns), averaged = forms_.integrate(whole).f;
  if (!exposed && averaged.known() && !is_drawn) return {};
  std::vector<Expr> views{exposed ? exposed : whole};
  if (averaged.key() != whole.key() && !averaged.known()) views.push_back(averaged);
  const Expr all = concat(views);
  if (all.known()) return {};
  const std::shared_ptr<JointDraws> draws = some_draws(all);
  std::vector<Divergence> found =
      divergences(part_under(all), draws->points(), all, is_explosive ? UnknownSet(unknowns_in(all)) : heavy);
  for (std::size_t i = 0; i < f.size(); ++i) {
    const Divergence& of_average = found[found.size() - f.size() + i];
    if (views.size() == 2 && of_average.size > 0) {
      found[i] = {of_average.value, std::max(of_average.size, found[i].size)};
    } else if (exposed && whole.range().low < 0) {
      found[i].value = not_a_number;
    }
  }
  found.resize(f.size());
  return found;
}

// In units of `errors`, which are known.
Expr Posterior::means_beyond_draws(const Expr& sizes, const Expr& errors) const {
  const Expr scaled = select(less(0, errors), sizes / errors, 0.0);
  const bool is_switched = has_thresholds(sizes);
  const Part part = scaled.known() ? Part() : part_under(scaled);
  if (scaled.known() || !Outposts::suit(part, is_switched)) return broadcast(0.0, sizes.size());
  const std::shared_ptr<JointDraws> draws = joint_draws(scaled);
  const Key key = combine(combine(key_of("outposts"), key_of(settings_)),
                          combine(part.key(), 2 * draws->points().count + is_switched));
  const auto outposts =
      inference_->planner->remembered<Outposts>(key, [&] { return Outposts(part, draws->points(), is_switched); });
  return Expr(outposts->means_beyond(draws->points(), scaled));
}

double Posterior::chance_of_condition() const {
  Posterior whole = *this;
  return whole.sampled_mean(std::exchange(whole.given_, Expr()), Purpose::search).value();
}

// A sum over branches may move their weight into the far tail of a chance.
Expr Posterior::with_branches_summed(const Expr& f) const {
  if (!has_thresholds(f) || std::ranges::none_of(forms_.needed_by({&f, 1}), has_branches)) return f;
  const Integrand left = forms_.integrate(f, ClosedForms::Formulas::of_products);
  const Expr summed = summed_over_branches(left);
  return summed.key() == left.f.key() ? f : summed;
}

// More draws are of no use to a mean that does not exist.
Expr Posterior::checked_mean(const Expr& f, const Expr& integrand, const std::optional<Expr>& exact) const {
  if (exact && finite_count(*exact) == 0) return *exact;
  const std::vector<Divergence> divergences = divergences_of(f, !exact);
  const bool is_hopeless = !exact && !divergences.empty() &&
                           std::ranges::all_of(divergences, [](const Divergence& d) { return d.size > 0; });
  Expr found = is_hopeless ? sampled_mean(integrand, Purpose::search) : Expr();
  if (!found || finite_count(found) < f.size() || finite_count(unless_divergent(found, divergences)) > 0)
    found = exact ? with_hidden_factors(integrand, *exact) : sampled_mean(integrand, Purpose::answer);
  Expr checked = unless_divergent(found, divergences);
  if (checked.key() != found.key()) {
    cast_doubt(*inference_, no_mean());
  } else if (!exact && inference_->provenance.reliable) {
    const Expr drawn = given_ || must_sample() ? integrand : with_branches_summed(integrand);
    const Expr distance = abs(drawn - Expr(found->values));
    const Expr size = sum(given_ ? select(given_, distance, 0.0) / chance_of_condition() : distance);
    // Draws that all agree have no error, and then whatever lies beyond them counts.
    const Expr stated = sum(errors_of(found)), error = stated.is_all(0) ? 1e-6 * sum(abs(found)) + 1e-100 : stated;
    double on_rays = 0;
    for (const Divergence& each : divergences) on_rays += stated.value() > 0 ? each.unmet / stated.value() : 0;
    const double beyond = std::max(means_beyond_draws(size, error).value(), on_rays);
    if (beyond > 3) cast_doubt(*inference_, far_mean(is_truth(f) ? "probability" : "mean"));
    if (beyond > 0 && beyond <= 3) checked = Expr(found->values, ((1 + beyond) * errors_of(found))->values);
  }
  return checked;
}

// What the draws leave out is part of the errors.
Description Posterior::with_far_spread(const Expr& deviation, std::span<const Divergence> of_squares,
                                       Description found) const {
  const Expr distance = given_ ? select(given_, abs(resolved(deviation)), 0.0) : abs(resolved(deviation));
  const Expr sd(found.sd->values), errors = concat({errors_of(found.mean), 2 * sd * errors_of(found.sd)});
  const Expr beyond = means_beyond_draws(concat({distance, square(distance)}), errors);
  const std::size_t n = distance.size();
  std::vector<double> on_rays(2 * n);
  for (std::size_t i = 0; i < of_squares.size(); ++i) on_rays[n + i] = of_squares[i].unmet;
  const Expr added = max(select(less(0, beyond), beyond * errors, 0.0), Expr(std::move(on_rays)));
  if (added.is_all(0)) return found;
  if (!less(square(sd) / 4, slice(added, n, n)).is_all(0)) cast_doubt(*inference_, far_mean("sd"));
  found.mean = Expr(found.mean->values, (errors_of(found.mean) + slice(added, 0, n))->values);
  found.sd = Expr(sd->values, (errors_of(found.sd) + sqrt(square(sd) + slice(added, n, n)) - sd)->values);
  return found;
}

// The spread that draws show is no sd where the squares have no mean.
Description Posterior::with_tails_checked(const Expr& e, Description found) const {
  const Expr centre(select(less(abs(found.mean), infinity), found.mean, 0.0)->values), variance = square(found.sd);
  const std::vector<Divergence> of_squares = divergences_of(square(e - centre), true);
  const auto is_found = [](const Divergence& divergence) { return divergence.size > 0; };
  if (std::ranges::none_of(of_squares, is_found)) return with_far_spread(e - centre, of_squares, std::move(found));
  const Expr mean = unless_divergent(found.mean, divergences_of(e, true));
  const Expr checked = unless_divergent(variance, of_squares);
  if (mean.key() == found.mean.key() && checked.key() == variance.key()) return found;
  if (mean.key() != found.mean.key()) {
    cast_doubt(*inference_, no_mean());
  } else {
    warn(*inference_, {"this sd does not exist as a finite number: the distribution's tails are too heavy",
                       "a median or an interval always exists"});
  }
  const Expr exists(less(abs(checked) + abs(mean), infinity)->values);
  return {mean, Expr(select(exists, found.sd, infinity)->values, select(exists, errors_of(found.sd), 0.0)->values),
          found.quantiles};
}

}  // namespace bmod
