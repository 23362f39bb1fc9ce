#include "runtime/infer/reduce/branches.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/enumeration/convolution.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

constexpr std::size_t few_branches = 8;
constexpr double rare_chance = 0.01;

// The chances of a mixture's parts. A zero-inflated one has a single chance for its two.
Expr part_chances(const Dist& dist) {
  return dist.is(FamilyId::mixture) || dist.parameter("p_zero") ? dist.args[0].value : Expr();
}

double value_count(const Support& support) {
  return support.kind == Support::Kind::listed ? static_cast<double>(support.values.size())
                                               : support.range().high - support.range().low + 1;
}

// All of them if they are few, and otherwise those at the ends.
std::vector<double> branch_values(const Support& support) {
  if (support.kind == Support::Kind::listed) return support.values;
  const Range range = support.range();
  std::vector<double> values;
  for (std::size_t k = 0; k < few_branches / 2; ++k) {
    for (const double value : {range.low + static_cast<double>(k), range.high - static_cast<double>(k)}) {
      if (std::isfinite(value) && value >= range.low && value <= range.high && std::ranges::count(values, value) == 0)
        values.push_back(value);
    }
  }
  return values;
}

bool has_rare_branch(const Unknown& form, const Points& points) {
  const auto count = static_cast<double>(points.count);
  if (const Expr chances = part_chances(form.prior)) {
    const Expr least = reduce(Op::min, select(equal(chances * (1 - chances), 0), 1.0, min(chances, 1 - chances)));
    const std::vector<double> values = values_at(least, points);
    return 2 * std::ranges::count_if(values, [](double p) { return p < rare_chance; }) > std::ssize(values);
  }
  const double possible = value_count(form.prior.support());
  const std::vector<double> values = values_at(form.node, points);
  for (std::size_t i = 0; i < form.node.size() && possible > 1; ++i) {
    std::map<double, double> hits;
    for (std::size_t row = 0; row < points.count; ++row) ++hits[values[row * form.node.size() + i]];
    const auto common = std::ranges::count_if(hits, [&](const auto& hit) { return hit.second > rare_chance * count; });
    if (common == 1 || (possible <= few_branches && static_cast<double>(common) < possible)) return true;
  }
  return false;
}

// With the chance `share`, each member takes any of its branches alike.
Dist evened(Dist dist, double share) {
  if (const Expr chances = part_chances(dist)) {
    dist.args[0].value =
        (1 - share) * chances + share / static_cast<double>(std::max<std::size_t>(dist.parts.size(), 2));
    return dist;
  }
  const std::vector<double> values = branch_values(dist.support());
  if (values.empty()) return dist;
  const Dist any = make_choice(values, Expr(std::vector<double>(values.size())), dist.count);
  return make_mixture({Expr(std::vector{1 - share, share}), 2}, {dist, any}, dist.count);
}

}  // namespace

bool has_branches(const Unknown& form) {
  constexpr std::size_t most_elements = 400;
  const Dist& prior = form.prior;
  return prior.count <= most_elements && prior.width == 1 && prior.has_density() &&
         (has_discrete_prior(form) || part_chances(prior));
}

Expr summed_over_branches(const Integrand& given) {
  constexpr double most_cells = 2048;
  Integrand integrand = given;
  // These can make a total matter far more than its chance.
  const auto is_threshold = [](const Expr& e) {
    return e->kind == Kind::map && (is_comparison(e->op) || e.is(Op::min) || e.is(Op::max) || e.is(Op::exp));
  };
  if (std::ranges::any_of(topological({&given.f, 1}), is_threshold)) convolve_sums(integrand.f, integrand.over, 0);
  std::vector<Unknown> summed;
  UnknownSet needed;  // by a form that is drawn
  auto cells = static_cast<double>(integrand.f.size());
  for (auto form = integrand.over.rbegin(); form != integrand.over.rend(); ++form) {
    const bool is_free = has_branches(*form) && has_discrete_prior(*form) && !needed.contains(form->node);
    const double more = is_free ? std::pow(value_count(form->prior.support()), form->node.size()) : infinity;
    if (cells * more <= most_cells) {
      cells *= more;
      summed.insert(summed.begin(), *form);
    } else {
      for (const Expr& parent : unknowns_in(form->prior.expressions())) needed.insert(parent);
    }
  }
  if (summed.empty()) return given.f;
  const Claim<Expr> claim = expect_by_enumeration(integrand.f, summed);
  const Expr* mean = std::get_if<Expr>(&claim);
  const Part drawn{given.over};
  const auto is_left_total = [&](const Unknown& u) { return !drawn.find(u.node) && depends_on(*mean, u.node); };
  return mean != nullptr && std::ranges::none_of(integrand.over, is_left_total) ? *mean : given.f;
}

std::optional<Tilted> tilted(std::vector<Unknown> forms, const Points& points) {
  constexpr double total_share = 0.5;  // so the weights are at most 2
  std::vector<Unknown*> rare;
  std::size_t members = 0;
  for (Unknown& form : forms) {
    if (!has_branches(form) || !has_rare_branch(form, points)) continue;
    rare.push_back(&form);
    members += form.prior.count;
  }
  if (rare.empty()) return std::nullopt;
  Expr log_weight = 0.0;
  for (Unknown* form : rare) {
    const Dist often = evened(form->prior, total_share / static_cast<double>(members));
    log_weight = log_weight + sum(form->prior.log_density(form->node) - often.log_density(form->node));
    form->prior = often;
  }
  return Tilted{std::move(forms), select(less(-infinity, log_weight), exp(log_weight), 0.0)};
}

}  // namespace bmod
