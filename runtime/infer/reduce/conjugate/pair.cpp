// One unknown with a Beta, Gamma, InverseGamma or Pareto prior, and all the likelihoods that it is in.
#include <algorithm>
#include <cmath>

#include "runtime/infer/reduce/conjugate/branches.hpp"
#include "runtime/infer/reduce/conjugate/pair_working.hpp"
#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "stdlib/conjugate/log_terms.hpp"
#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {
namespace {

Expr sum_of(const Expr& each, std::size_t count) {
  return each.size() == 1 ? each * static_cast<double>(count) : sum(each);
}

// The statistics of all the uses, gathered by element of the unknown.
class Tally {
 public:
  Tally(std::size_t size, Kernel kernel) : size_(size), takes_largest_(kernel == Kernel::upper_end) {}

  void add(const Statistics& each, std::size_t count, const Index& columns) {
    const bool is_pooled = columns.size() == 1;
    firsts_.push_back(is_pooled ? sum_of(each.first, count) : broadcast(each.first, count));
    seconds_.push_back(!is_pooled       ? broadcast(each.second, count)
                       : takes_largest_ ? reduce(Op::max, each.second)
                                        : sum_of(each.second, count));
    constants_.push_back(sum_of(each.log_constant, count));
    columns_.insert(columns_.end(), columns.begin(), columns.end());
  }

  void add_constant(const Expr& log_constant) { constants_.push_back(log_constant); }
  Expr log_constant() const { return sum(concat(constants_)); }

  std::optional<Pair> totals() const {
    const Expr first = scatter_add(concat(firsts_), columns_, size_), seconds = concat(seconds_);
    if (!takes_largest_) return Pair{first, scatter_add(seconds, columns_, size_)};
    if (!seconds.known()) return size_ == 1 ? std::optional(Pair{first, reduce(Op::max, seconds)}) : std::nullopt;
    std::vector<double> largest(size_);
    for (std::size_t i = 0; i < columns_.size(); ++i)
      largest[columns_[i]] = std::max(largest[columns_[i]], seconds.value(i));
    return Pair{first, Expr(std::move(largest))};
  }

 private:
  std::size_t size_;
  bool takes_largest_;
  std::vector<Expr> firsts_, seconds_, constants_;
  Index columns_;
};

// Which observations are only known to lie above their value. Nothing if some are only known to lie below.
Expr right_censored(const Dist& censored, const Expr& y) {
  const Expr left = either(censored.parameter("left"), less_equal(y, censored.parameter("lower")));
  return left.is_all(0) ? either(censored.parameter("right"), less_equal(censored.parameter("upper"), y)) : Expr();
}

bool is_positive(const Expr& x) { return !x.known() || both(less(0.0, x), less(x, infinity)).is_all(1); }

class Update {
 public:
  Update(const Unknown& unknown, const Prior& prior)
      : unknown_(unknown),
        prior_(prior),
        family_(*prior.family),
        matcher_(unknown.node, family_),
        tally_(unknown.node.size(), family_.kernel) {}

  Outcome absorb(const Use& use) {
    has_only_data_ = has_only_data_ && use.is_observation() && !use.owner;
    if (use.is_observation() && !depends_on(use.weight, unknown_.node)) return absorb_observation(use);
    return use.term.kind == Term::Kind::event || use.is_observation() ? refusal_in_formula(unknown_, use)
                                                                      : absorb_formula(use);
  }

  // Works out the posterior and the marginal likelihood, once every use is absorbed.
  Outcome conclude() {
    const std::optional<Pair> totals = tally_.totals();
    if (!totals) return refusal("has bounds that depend on other unknowns");
    added_ = *totals;
    const Pair updated = family_.updated(prior_.parameters, added_);
    const bool is_known = updated.first.known() && updated.second.known();
    if (!is_positive(updated.first) || !is_positive(updated.second) || (prior_.is_flat && !updated.first.known()) ||
        (may_subtract_ && !is_known)) {
      return refusal(fmt::format("would have a {} posterior that is not proper", family_.name));
    }
    if (prior_.is_truncated() && !is_known)
      return refusal("has a truncated prior, and shares its terms with other unknowns");

    posterior_ = family_.member(updated, unknown_.node.size());
    Expr each = prior_.log_constant + (prior_.is_flat ? family_.log_mass(updated) : log_gain());
    if (prior_.is_truncated()) {
      const Expr log_mass = log_mass_between(posterior_, prior_.lower, prior_.upper);
      if (!std::isfinite(sum(log_mass).value()))
        return refusal("is truncated too far out in the tail of its posterior");
      each = each + log_mass;
      posterior_ = make_truncated(posterior_, prior_.lower, prior_.upper);
    }
    log_marginal_ = tally_.log_constant() + sum_of(each, unknown_.node.size());
    return std::nullopt;
  }

  const Dist& posterior() const { return posterior_; }

  // With huge counts the formula is a small difference of large terms. Bayes' rule at the posterior mean is not, since
  // the families' own densities keep their digits.
  Expr log_marginal(std::span<const Use> uses) const {
    constexpr double most_cancellation = 1e5;
    if (!log_marginal_.known() || !posterior_.known()) return log_marginal_;
    const double trials = family_.kernel == Kernel::probability ? sum(added_.first + added_.second).value() : 0;
    if (std::abs(tally_.log_constant().value()) + trials < most_cancellation * (1 + std::abs(log_marginal_.value())))
      return log_marginal_;
    const Expr point = posterior_.mean();
    const Substitution at_point(unknown_.node, point);
    const Expr log_prior = unknown_.prior.is_normalised() ? unknown_.prior.log_density(point) : 0.0;
    Expr total = sum(log_prior - posterior_.log_density(point));
    for (Use use : uses) {
      use.term = use.term.rewritten(std::cref(at_point));
      total = total + use.log_density();
    }
    return total.known() && std::isfinite(total.value()) ? total : log_marginal_;
  }

  PairWorking working() const {
    return {unknown_,       prior_, rule_uses_,           meanings_.value_or(Meanings()),
            has_only_data_, added_, tally_.log_constant()};
  }

 private:
  Refusal refusal(std::string_view fault) const {
    return {fmt::format("`{}` {}", unknown_.name, fault), unknown_.span};
  }

  Expr log_gain() const {
    const Pair& p = prior_.parameters;
    return family_.log_mass_gain(p, added_) + log_ordered(0.0, p.first) + log_ordered(0.0, p.second);
  }

  Outcome absorb_observation(const Use& use) {
    if (auto successes = matcher_.as_successes(use.term.dist, use.term.value)) {
      Use counted = use;
      std::tie(counted.term.dist, counted.term.value) = std::move(*successes);
      return absorb_observation(counted);
    }
    const Dist& declared = use.term.dist;
    const bool is_censored = declared.traits().is_censored;
    if (declared.is(FamilyId::truncated)) return refusal_at(unknown_, "changes the truncated mass", use);
    const Dist& likelihood = is_censored ? declared.parts[0] : declared;
    const auto found = matcher_.match(likelihood);
    if (const auto* fault = std::get_if<std::string>(&found)) return refusal_at(unknown_, *fault, use);

    const Match& match = std::get<Match>(found);
    Statistics each = match.rule->statistics(likelihood, use.term.value, match.multiplier);
    each.log_constant = each.log_constant + log_ordered(0.0, match.multiplier);
    if (!match.flipped.is_all(0)) {
      each = {select(match.flipped, each.second, each.first), select(match.flipped, each.first, each.second),
              each.log_constant};
    }
    if (is_censored) {
      const Expr tail = right_censored(declared, use.term.value);
      if (!tail || !tail.known() || (!match.rule->survives && !tail.is_all(0)))
        return refusal_at(unknown_, "is not conjugate in the censored values", use);
      each = {select(tail, 0.0, each.first), each.second,
              select(tail, log_ordered(use.term.value, declared.parameter("upper")), each.log_constant)};
    }
    const auto weighted = [&](const Expr& x) { return use.weight.is_all(1) ? x : times_or_zero(use.weight, x); };
    tally_.add({weighted(each.first), weighted(each.second), weighted(each.log_constant)}, declared.count,
               match.columns);
    if (rule_uses_.size() < most_described)
      rule_uses_.push_back({likelihood, match.rule, match.multiplier, match.flipped, is_censored});
    name_statistics(match.flipped.is_all(0) ? match.rule->meanings : Meanings());
    return std::nullopt;
  }

  Outcome absorb_formula(const Use& use) {
    const std::optional<LogFormula> formula = read_log_terms(use.term.value, unknown_.node);
    const std::optional<Pair> added = formula ? family_.statistics_of(formula->terms) : std::nullopt;
    if (!added) return refusal_in_formula(unknown_, use);
    const auto is_safe = [&](const Expr& total, const Expr& x) {
      return x.range().low >= 0 || (x.known() && total.known());
    };
    may_subtract_ = may_subtract_ || (!use.is_marginal && !(is_safe(prior_.parameters.first, added->first) &&
                                                            is_safe(prior_.parameters.second, added->second)));
    const std::size_t size = unknown_.node.size();
    tally_.add({added->first, added->second}, size, consecutive(size));
    tally_.add_constant(formula->constant);
    name_statistics(use.is_marginal && family_.kernel == Kernel::rate ? residual_meanings : Meanings());
    return std::nullopt;
  }

  using Meanings = std::array<std::string_view, 2>;
  static constexpr Meanings residual_meanings{"half the degrees of freedom", "half the sum of squares"};

  static constexpr std::size_t most_described = 4;

  void name_statistics(const Meanings& meanings) {
    meanings_ = !meanings_ || meanings_ == meanings ? meanings : Meanings();
  }

  const Unknown& unknown_;
  const Prior& prior_;
  const PriorFamily& family_;
  Matcher matcher_;
  Tally tally_;
  std::optional<Meanings> meanings_;
  std::vector<RuleUse> rule_uses_;
  bool has_only_data_ = true;
  bool may_subtract_ = false;  // a formula may take a parameter below 0
  Pair added_;
  Dist posterior_;
  Expr log_marginal_;
};

// How far an attempt got, so that the refusal that is shown comes from the family that suits best.
struct Attempt {
  Outcome outcome;
  std::size_t absorbed = 0;
};

Attempt collapse_as(Ledger& ledger, std::size_t k, const Prior& prior) {
  const Unknown& unknown = ledger.unknown(k);
  Update update(unknown, prior);
  Branches branches;
  std::size_t absorbed = 0;
  for (const std::size_t id : ledger.uses_of(k)) {
    split_branches(ledger.use(id), unknown.node, branches);
    for (; absorbed < branches.with.size(); ++absorbed) {
      if (Outcome refusal = update.absorb(branches.with[absorbed])) return {refusal, absorbed};
    }
    if (Outcome refusal = ledger.check_owner(k, id)) return {refusal, absorbed};
  }
  if (unknown.prior.is(FamilyId::log_density)) {
    // It is a flat prior times its formula.
    const Use formula{term_about(unknown, Term::Kind::factor, unknown.prior.log_density(unknown.node))};
    if (Outcome refusal = update.absorb(branches.with.emplace_back(formula))) return {refusal, absorbed};
  }
  if (Outcome refusal = update.conclude()) return {refusal, absorbed};

  for (Use& other : branches.without) ledger.add(std::move(other));
  conclude(ledger, k, branches.with, update.posterior(), update.log_marginal(branches.with), update.working());
  return {};
}

}  // namespace

Outcome collapse_pair(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  Attempt best;
  for (const PriorFamily& family : prior_families()) {
    const std::optional<Prior> prior = read_prior(unknown.prior, family);
    if (!prior) continue;
    const Attempt attempt = collapse_as(ledger, k, *prior);
    if (!attempt.outcome) return std::nullopt;
    if (!best.outcome || attempt.absorbed > best.absorbed) best = attempt;
  }
  if (best.outcome) return best.outcome;
  return Refusal{
      fmt::format("`{}` has a {} prior, which has no conjugate rule here", unknown.name, unknown.prior.name()),
      unknown.span};
}

}  // namespace bmod::conjugate
