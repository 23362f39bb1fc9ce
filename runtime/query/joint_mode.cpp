#include "runtime/query/joint_mode.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/diagnose/lost_mass.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"

namespace bmod {
namespace {

Diagnostic tie(const Part& part) {
  return {fmt::format("the maximum is not unique: several values of {} are equally good", part.names())};
}

// The mode of a closed form, if the density is finite there and plainly lower at the mean or at a quartile.
Expr single_peak(const Dist& dist) {
  const Expr mode = dist.known() ? dist.mode() : Expr();
  const Expr elsewhere = !mode ? Expr() : dist.width == 1 ? dist.quantile(0.25) : dist.mean();
  if (!elsewhere) return {};
  const Expr top = dist.log_density(broadcast(mode, dist.size()));
  const Expr is_peak = both(less(top, infinity), less(dist.log_density(broadcast(elsewhere, dist.size())), top - 1e-9));
  return is_peak.is_all(1) ? broadcast(mode, dist.size()) : Expr();
}

std::optional<JointMode> by_formula(const Part& part) {
  const Reduction reduction = collapse_conjugate(part);
  if (!reduction.rest.unknowns.empty()) return std::nullopt;
  const Substitution definitions = reduction.defined();
  Substitution modes;
  for (const Unknown& conditional : reduction.conditionals) {
    const Expr mode = single_peak(conditional.prior);
    // Noise that another closed form scales has a Jacobian, so their modes do not make the joint mode.
    if (!mode || (!reduction.definitions.empty() && !is_noise(conditional))) return std::nullopt;
    modes.set(conditional.node, mode);
  }
  JointMode found;
  found.method = Method::conjugate;
  for (const Unknown& unknown : part.unknowns) found.values.push_back(modes(definitions(unknown.node)));
  return found;
}

JointMode by_enumeration(const Part& part) {
  const Claim<DiscreteMode> claim = most_probable(part);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) {
    throw Error("the maximum over {} cannot be found: {}", part.names(), refusal->reason);
  }
  JointMode found;
  found.method = Method::enumeration;
  found.values = std::get<DiscreteMode>(claim).values;
  if (!std::get<DiscreteMode>(claim).is_unique) found.doubt = tie(part);
  return found;
}

// The part with the unknowns that have a value held at it. Their priors stay as factors.
Part holding(const Part& part, std::span<const Expr> values) {
  Part rest{{}, part.terms};
  Substitution held;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Unknown& unknown = part.unknowns[k];
    if (!values[k]) {
      rest.unknowns.push_back(unknown);
      continue;
    }
    held.set(unknown.node, values[k]);
    rest.terms.push_back(term_about(unknown, Term::Kind::prior_factor, unknown.prior.log_density(unknown.node)));
  }
  return rest.rewritten(std::cref(held));
}

std::vector<Expr> filled(std::vector<Expr> values, std::span<const Expr> others) {
  std::size_t next = 0;
  for (Expr& value : values) {
    if (!value) value = others[next++];
  }
  return values;
}

// Both kinds of unknown. Two climbs: one takes each kind in turn, and one tries the values of each discrete number
// with the continuous unknowns fitted again, which is exhaustive where there is just one such number.
class MixedSearch {
 public:
  MixedSearch(const Part& part, const Settings& settings, std::size_t& gradient_count)
      : part_(part), settings_(settings), gradient_count_(gradient_count) {}

  JointMode run() {
    start_from_the_marginal_mode();
    for (int round = 0; round < most_rounds && consider(discrete_given(best_.values)); ++round) {
    }
    std::vector<std::pair<std::size_t, std::size_t>> sites;
    for (std::size_t k = 0; k < part_.unknowns.size(); ++k) {
      for (std::size_t i = 0; has_discrete_prior(part_.unknowns[k]) && i < part_.unknowns[k].node.size(); ++i)
        sites.emplace_back(k, i);
    }
    for (int round = 0; round < most_rounds && sites.size() <= most_sites; ++round) {
      bool improved = false;
      for (const auto& [k, i] : sites) improved = try_values_of(k, i) || improved;
      if (!improved) break;
    }
    if (is_tied_ && !best_.doubt) best_.doubt = tie(part_);
    return best_;
  }

 private:
  static constexpr int most_rounds = 50;
  static constexpr std::size_t most_sites = 200;
  static constexpr double widest_scan = 200;

  std::vector<Expr> only(bool discrete, std::vector<Expr> values) const {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (has_discrete_prior(part_.unknowns[k]) != discrete) values[k] = Expr();
    }
    return values;
  }

  std::vector<Expr> discrete_given(const std::vector<Expr>& values) const {
    const std::vector<Expr> continuous = only(false, values);
    return only(true, filled(continuous, by_enumeration(holding(part_, continuous)).values));
  }

  void start_from_the_marginal_mode() {
    const Reduction summed = enumerate(part_);
    if (std::ranges::any_of(summed.rest.unknowns, has_discrete_prior)) {
      throw Error("the maximum over {} cannot be found: the discrete unknowns have too many joint values",
                  part_.names());
    }
    const Maximum marginal = maximise(summed.rest, Maximise::posterior, settings_, gradient_count_);
    std::vector<Expr> values;
    for (std::size_t next = 0; const Unknown& unknown : part_.unknowns) {
      values.push_back(has_discrete_prior(unknown) ? Expr() : marginal.values[next++]);
    }
    consider(discrete_given(values));
  }

  bool consider(const std::vector<Expr>& discrete) {
    poll_interrupt();
    Key key = 0;
    for (const Expr& value : discrete) key = value ? combine(key, value.key()) : key;
    if (!tried_.insert(key).second) return false;
    Maximum found;
    try {
      found = maximise(holding(part_, discrete), Maximise::posterior, settings_, gradient_count_);
    } catch (const Error&) {
      if (best_.values.empty()) throw;
      return false;  // these values have density 0
    }
    const double gain = found.log_density - best_.log_density;
    if (gain > -1e-9) is_tied_ = gain < 1e-9;
    if (!(gain >= 1e-9) && !best_.values.empty()) return false;
    found.values = filled(discrete, found.values);
    static_cast<Maximum&>(best_) = std::move(found);
    return true;
  }

  bool try_values_of(std::size_t k, std::size_t i) {
    const Support support = part_.unknowns[k].prior.support();
    std::vector<double> candidates = support.values;
    const double now = best_.values[k].value(i), high = std::min(support.range().high, now + widest_scan);
    for (double x = std::max(support.range().low, now - widest_scan);
         support.kind == Support::Kind::integer && x <= high; ++x) {
      candidates.push_back(x);
    }
    bool improved = false;
    for (const double candidate : candidates) {
      std::vector<Expr> discrete = only(true, best_.values);
      std::vector<double> changed = discrete[k]->values;
      changed[i] = candidate;
      discrete[k] = Expr(std::move(changed));
      improved = consider(discrete) || improved;
    }
    return improved;
  }

  const Part& part_;
  const Settings& settings_;
  std::size_t& gradient_count_;
  JointMode best_;
  bool is_tied_ = false;
  KeySet tried_;
};

JointMode by_best_method(const Part& part, Maximise what, const Settings& settings, std::size_t& gradient_count) {
  if (part.unknowns.empty()) return {{}, Method::conjugate};
  if (std::ranges::all_of(part.unknowns, has_discrete_prior)) return by_enumeration(part);
  if (std::ranges::any_of(part.unknowns, has_discrete_prior)) return MixedSearch(part, settings, gradient_count).run();
  if (auto exact = by_formula(part)) return *exact;
  return {maximise(part, what, settings, gradient_count)};
}

}  // namespace

JointMode joint_mode(const Part& part, Maximise what, const Settings& settings, std::size_t& gradient_count) {
  const std::size_t given_up_before = known_solves_given_up();
  JointMode mode = by_best_method(part, what, settings, gradient_count);
  const bool lacks_values = mode.method == Method::enumeration && known_solves_given_up() > given_up_before;
  if (!mode.doubt && (lacks_values || borders_on_failed_solve(part, mode.values))) mode.doubt = solve_given_up(part);
  const auto at_mode = [&](std::size_t count) {
    return Points{part.nodes(), count, tile(concat(mode.values), count)->values};
  };
  if (!mode.doubt && mode.method == Method::optimization) mode.doubt = doubt_about_cancelling_terms(part, at_mode);
  return mode;
}

}  // namespace bmod
