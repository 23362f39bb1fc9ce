#include "runtime/infer/reduce/closed_forms.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/moments.hpp"
#include "runtime/infer/reduce/predictive.hpp"
#include "runtime/infer/reduce/tiny_shapes.hpp"

namespace bmod {
namespace {

// The rules for an InverseWishart need the covariance itself, and not its factor.
bool has_unknown_matrix(const Dist& prior) {
  const std::vector<Expr> unknowns = unknowns_in(prior.args[1].value);
  return prior.width > 1 && unknowns.size() == 1 && conjugate::multiple_of(prior.args[1].value, unknowns[0]);
}

// The unknown as a function of noise, if its family is Normal or close kin.
Expr from_noise(const Dist& prior, const Expr& noise) {
  const Traits traits = prior.traits();
  if (!traits.is_gaussian) return {};
  if (!traits.is_joint) {
    const Expr value = prior.location() + prior.scale() * noise;
    return traits.on_log_scale ? exp(value) : value;
  }
  const std::size_t n = prior.width;
  if (has_unknown_matrix(prior) || prior.scale().size() != n * n) return {};
  const Expr factor = prior.parameter("cholesky"), mean = prior.parameter("mean");
  if (factor.known() && std::ranges::any_of(factor.values(), [](double x) { return x != x; })) return {};  // singular
  return (mean.size() == n ? tile(mean, prior.count) : mean) +
         matmul(noise, factor, {.rows = prior.count, .inner = n, .columns = n, .transpose_right = true});
}

std::vector<const Unknown*> noises_among(std::vector<const Unknown*> unknowns) {
  std::erase_if(unknowns, [](const Unknown* unknown) { return !is_noise(*unknown); });
  return unknowns;
}

// The sets to try, largest first: all together, the noise together, and each alone.
std::vector<std::vector<const Unknown*>> groupings(const std::vector<const Unknown*>& unknowns) {
  constexpr std::size_t most_alone = 16;
  std::vector<std::vector<const Unknown*>> sets;
  if (unknowns.size() > 1) sets.push_back(unknowns);
  if (const auto noises = noises_among(unknowns); noises.size() > 1 && noises.size() < unknowns.size())
    sets.push_back(noises);
  for (std::size_t k = unknowns.size(); k-- > 0 && unknowns.size() <= most_alone;) sets.push_back({unknowns[k]});
  return sets;
}

bool has_positive_scale(const Dist& dist) { return !dist.traits().is_gaussian || dist.scale().range().low > 0; }

}  // namespace

std::vector<Expr> Integrand::roots() const {
  std::vector<Expr> all{f};
  for (const Unknown& unknown : over) {
    for (const Expr& parameter : unknown.prior.expressions()) all.push_back(parameter);
  }
  return all;
}

bool is_noise(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  return prior.is(FamilyId::normal) && prior.parameter("mean").is_all(0) && prior.parameter("sd").is_all(1);
}

Unknown make_noise(const Unknown& origin, std::size_t size) {
  Unknown noise = origin;
  noise.node = Expr::unknown(combine(origin.node.key(), key_of("noise")), size);
  noise.prior = make_dist(FamilyId::normal, {0.0, 1.0}, size);
  if (size != origin.node.size()) noise.shape = size == 1 ? Shape() : Shape{Axis(size)};
  return noise;
}

ClosedForms::ClosedForms(std::span<const Unknown> unknowns, std::span<const Expr> asked)
    : has_logs_(needs_logs(unknowns, asked)) {
  for (Unknown unknown : unknowns) {
    if (unknown.node.size() == 0) continue;
    unknown.prior = unknown.prior.rewritten(std::cref(standardise_));
    // A running total that a long forecast of Normal steps keeps as a point mass is a function of noise too.
    if (unknown.role == Unknown::Role::future && !unknowns_.empty() && is_noise(unknowns_.back())) {
      if (const Support at = unknown.prior.support(); !at.lower.known() && at.lower.key() == at.upper.key()) {
        standardise_.set(unknown.node, at.lower);
        continue;
      }
    }
    if (std::optional<InLogs> wider = has_logs_ ? in_logs(unknown) : std::nullopt) {
      standardise_.set(unknown.node, wider->value);
      unknown = std::move(wider->logs);
    } else if (!is_noise(unknown)) {
      const Unknown noise = make_noise(unknown, unknown.node.size());
      if (const Expr value = from_noise(unknown.prior, noise.node)) {
        standardise_.set(unknown.node, value);
        unknown = noise;
      }
    }
    parents_.push_back(mentioned_in(unknown.prior.expressions()));
    positions_.emplace(unknown.node.key(), unknowns_.size());
    unknowns_.push_back(std::move(unknown));
  }
}

Expr ClosedForms::standardised(const Expr& e) const {
  return has_logs_ ? read_through_logs(standardise_(e)) : standardise_(e);
}

std::vector<std::size_t> ClosedForms::mentioned_in(std::span<const Expr> roots) const {
  std::vector<std::size_t> found;
  for (const Expr& node : unknowns_in(roots)) {
    if (const auto position = positions_.find(node.key()); position != positions_.end())
      found.push_back(position->second);
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<std::size_t> ClosedForms::ancestry(std::span<const Expr> roots) const {
  const std::vector<std::size_t> mentioned = mentioned_in(roots);
  std::set<std::size_t, std::greater<>> found(mentioned.begin(), mentioned.end());
  for (const std::size_t position : found) found.insert(parents_[position].begin(), parents_[position].end());
  return {found.rbegin(), found.rend()};
}

std::vector<Unknown> ClosedForms::needed_by(std::span<const Expr> roots) const {
  std::vector<Unknown> needed;
  for (const std::size_t position : ancestry(roots)) needed.push_back(unknowns_[position]);
  return needed;
}

std::vector<const Unknown*> ClosedForms::childless(const Expr& f) const {
  const std::vector<std::size_t> needed = ancestry({&f, 1});
  std::unordered_set<std::size_t> parents;
  for (const std::size_t position : needed) parents.insert(parents_[position].begin(), parents_[position].end());
  std::vector<const Unknown*> found;
  for (const std::size_t position : needed) {
    if (!parents.contains(position) && unknowns_[position].prior.has_density()) found.push_back(&unknowns_[position]);
  }
  return found;
}

Integrand ClosedForms::integrate(const Expr& f, Formulas formulas) const {
  constexpr int most_rounds = 64;  // each reads the whole graph
  Expr current = f;
  bool progress = true;
  for (int round = 0; round < most_rounds && progress; ++round) {
    std::vector<const Unknown*> candidates = childless(current);
    if (formulas == Formulas::of_futures)
      std::erase_if(candidates, [](const Unknown* u) { return u->role != Unknown::Role::future; });
    progress = false;
    for (auto& set : groupings(candidates)) {
      const std::optional<Expr> mean = Averager(*this, std::move(set), current).mean(formulas == Formulas::of_products);
      if (!mean) continue;
      current = *mean;
      progress = true;
      break;
    }
  }
  return {current, needed_by({&current, 1})};
}

Dist ClosedForms::compounded(Dist dist, std::span<const Expr> fixed) const {
  const std::vector<std::size_t> held = ancestry(fixed);
  for (auto mentioned = mentioned_in(dist.expressions()); !mentioned.empty();
       mentioned = mentioned_in(dist.expressions())) {
    if (std::ranges::binary_search(held, mentioned.back())) break;
    const std::optional<Dist> wider = predictive(dist, unknowns_[mentioned.back()]);
    if (!wider) break;
    dist = *wider;
  }
  return dist;
}

std::optional<Dist> ClosedForms::marginals(const Expr& e) const {
  if (last_asked_ != e.key()) {
    last_marginals_ = find_marginals(e);
    last_asked_ = e.key();
  }
  return last_marginals_;
}

std::optional<Dist> ClosedForms::find_marginals(const Expr& e) const {
  const std::vector<const Unknown*> unknowns = childless(e);
  if (unknowns.empty()) return std::nullopt;
  // Noise that a closed form scales is Normal given that form, which is integrated out next.
  std::optional<Law> law = Averager(*this, unknowns, e).law(e);
  if (const auto noises = noises_among(unknowns); !law && !noises.empty() && noises.size() < unknowns.size()) {
    law = Averager(*this, noises, e).law(e);
  }
  if (!law || !law->is_plain()) return std::nullopt;
  const Dist dist = compounded(law->dist);
  return dist.known() && has_positive_scale(dist) ? std::optional(dist) : std::nullopt;
}

std::optional<Dist> ClosedForms::joint(const Expr& e) const {
  const std::vector<Unknown> needed = needed_by({&e, 1});
  if (needed.size() == 1 && needed[0].node.key() == e.key() && needed[0].prior.known()) return needed[0].prior;
  const std::optional<Dist> each = marginals(e);
  const std::size_t n = e.size();
  constexpr std::size_t most_elements = 200;
  if (!each || n == 1) return each;
  if (n > most_elements ||
      !std::ranges::all_of(needed, [](const Unknown& u) { return u.prior.known() && u.prior.width == 1; })) {
    return std::nullopt;
  }
  // Each element is a sum of noise or a single member, so those that do not covary are independent.
  const Expr linear = e.is(Op::exp) ? e.arg(0) : e;
  const auto covariance = Averager(*this, childless(e), e).covariance(repeat_each(linear, n), tile(linear, n));
  if (!covariance || !covariance->known()) return std::nullopt;
  if (sum(not_equal(*covariance, 0)).value() == static_cast<double>(n)) return each;
  if (!each->is(FamilyId::normal)) return std::nullopt;
  return make_dist(FamilyId::mv_normal,
                   {DistArgument{broadcast(each->parameter("mean"), n), n}, DistArgument{*covariance, n * n}}, 1, n);
}

}  // namespace bmod
