#include "runtime/infer/sample/clusters/structure.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod::clusters {
namespace {

constexpr std::size_t most_components = 64, most_rows = 5000;

// Single numbers, by component.
struct Components {
  std::vector<Expr> means, sds, log_weights;
};

// The one number that all the elements are, or nothing.
Expr common_element(const Expr& e) {
  const Expr first = narrow(e, {0});
  for (std::uint32_t i = 1; i < e.size(); ++i) {
    if (narrow(e, {i}).key() != first.key()) return {};
  }
  return first;
}

std::optional<Components> components_of(const Dist& rows, const Unknown* labels) {
  Components found;
  const auto add = [&](const Dist& part, const Expr& log_weight) {
    return part.is(FamilyId::normal) && found.means.emplace_back(common_element(part.location())) &&
           found.sds.emplace_back(common_element(part.scale())) &&
           found.log_weights.emplace_back(common_element(log_weight));
  };
  if (labels == nullptr) {
    if (!rows.is(FamilyId::mixture) || rows.parts.size() > most_components) return std::nullopt;
    const Expr& weights = rows.args[0].value;
    if (weights.size() != rows.parts.size()) return std::nullopt;
    for (std::uint32_t k = 0; k < rows.parts.size(); ++k) {
      if (!add(rows.parts[k], log(narrow(weights, {k})))) return std::nullopt;
    }
    return found;
  }
  const std::size_t n = labels->node.size();
  if (n != rows.count || labels->prior.width != 1) return std::nullopt;
  // Each row must read a label that no other row does.
  const Expr parameters = rows.log_density(broadcast(0.0, n));
  const std::optional<Index> owner = owners(parameters, labels->node);
  Index sorted = owner.value_or(Index());
  std::ranges::sort(sorted);
  if (sorted != consecutive(n)) return std::nullopt;
  for (const double label : labels->prior.support().few_values(most_components)) {
    const Substitution all_alike(labels->node, broadcast(label, n));
    if (!add(rows.rewritten(std::cref(all_alike)), labels->prior.log_density(broadcast(label, n)))) return std::nullopt;
  }
  return found;
}

// One element of an unknown.
struct Place {
  const Unknown* unknown = nullptr;
  std::uint32_t element = 0;

  bool operator==(const Place&) const = default;
};

std::optional<Place> only_element_in(const Part& part, const Expr& e) {
  const std::vector<Expr> nodes = unknowns_in(e);
  const Index used = nodes.size() == 1 ? elements_used({&e, 1}, nodes[0]) : Index();
  const Unknown* unknown = used.size() == 1 ? part.find(nodes[0]) : nullptr;
  return unknown != nullptr ? std::optional(Place{unknown, used[0]}) : std::nullopt;
}

// Fits each log weight to the logs of the shares, at points of all sizes. The fit must be exact, with slopes of 0 or 1.
bool read_powers(const Part& owners, const Expr& log_weights, const Expr& shares, Weights& weights) {
  const Unconstrained space(owners);
  const std::size_t count = 32 + 3 * shares.size();
  Rng rng(log_weights.key());
  std::vector<double> rows(count * space.free.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = rng.normal() * static_cast<double>(1 + i / space.free.size() % 3) / 2;
  const Points points = constrained_points(owners, space, rows);
  const std::size_t n = 1 + shares.size(), components = log_weights.size();
  const Expr logs(values_at(concat({1.0, log(shares)}), points)), wanted(values_at(log_weights, points));
  const Expr across = transpose(logs, count, n);
  std::vector<double> powers(n * components);
  dense::solve(matmul(across, logs, {.rows = n, .inner = count, .columns = n}).values(),
               matmul(across, wanted, {.rows = n, .inner = count, .columns = components}).values(), n, powers);
  for (std::size_t i = components; i < powers.size(); ++i) {
    powers[i] = powers[i] > 0.5 ? 1 : 0;
    if (powers[i] == 1) weights.shares_of[i % components].push_back(i / components - 1);
  }
  std::copy_n(powers.begin(), components, weights.log_factors.begin());
  const Expr fitted = matmul(logs, Expr(std::move(powers)), {.rows = count, .inner = n, .columns = components});
  return less(abs(fitted - wanted), 1e-6).is_all(1);
}

class Reader {
 public:
  Reader(const Part& core, Components components) : core_(core), components_(std::move(components)) {
    found_.components = components_.means.size();
    found_.means = Expr::unknown(key_of("means of clusters"), found_.components);
  }

  std::optional<Structure> read() && {
    if (found_.components < 2 || !read_means() || !read_scales() || !read_weights() || !read_others())
      return std::nullopt;
    if (found_.is_ordered && !are_alike()) return std::nullopt;
    found_.values = in_sampled_(concat(core_.nodes()));
    return std::move(found_);
  }

 private:
  // Each unknown has one role, and all its elements take part. `values` has one for each place.
  bool define(std::span<const Place> places, const Expr& values) {
    for (const Unknown& unknown : core_.unknowns) {
      Index order;
      for (std::uint32_t i = 0; i < unknown.node.size(); ++i) {
        const auto place = std::ranges::find(places, Place{&unknown, i});
        if (place != places.end()) order.push_back(place - places.begin());
      }
      if (order.empty()) continue;
      if (order.size() < unknown.node.size() || defined_.contains(unknown.node)) return false;
      defined_.insert(unknown.node);
      in_sampled_.set(unknown.node, gather(values, std::move(order)));
    }
    return true;
  }

  bool read_means() {
    std::vector<Place> places;
    std::vector<Expr> centres, sds;
    for (const Expr& mean : components_.means) {
      const std::optional<Place> place = mean.known() ? Place() : only_element_in(core_, mean);
      if (!place) return false;
      places.push_back(*place);
      if (mean.known()) {
        centres.push_back(mean);
        sds.emplace_back(0.0);
        continue;
      }
      const Unknown& unknown = *place->unknown;
      const bool is_ordered = unknown.prior.support().kind == Support::Kind::ordered;
      const Dist& prior = is_ordered ? unknown.prior.parts[0] : unknown.prior;
      if (!prior.is(FamilyId::normal) || mean.key() != narrow(unknown.node, {place->element}).key() ||
          std::ranges::count(places, *place) > 1 ||
          (is_ordered && (unknown.prior.width != found_.components || place->element + 1 != places.size())))
        return false;
      found_.is_ordered = found_.is_ordered || is_ordered;
      centres.push_back(narrow(broadcast(prior.location(), unknown.node.size()), {place->element}));
      sds.push_back(narrow(broadcast(prior.scale(), unknown.node.size()), {place->element}));
    }
    found_.mean_centres = concat(std::move(centres));
    found_.mean_sds = concat(std::move(sds));
    return define(places, found_.means);
  }

  bool read_scales() {
    for (const Expr& sd : components_.sds) {
      found_.scale_of.emplace_back();
      if (sd.known()) continue;
      const std::optional<Place> place = only_element_in(core_, sd);
      if (!place) return false;
      const Dist& prior = place->unknown->prior;
      if (!prior.known() || prior.width != 1 || prior.support().kind != Support::Kind::real) return false;
      found_.scale_of.back() = std::ranges::find(scales_, *place) - scales_.begin();
      if (found_.scale_of.back() == scales_.size()) scales_.push_back(*place);
    }
    found_.scale_count = scales_.size();
    return true;
  }

  bool read_weights() {
    const Expr log_weights = concat(components_.log_weights);
    Weights& weights = found_.weights;
    weights.shares_of.resize(found_.components);
    weights.log_factors = log_weights.known() ? log_weights->values : std::vector<double>(found_.components);
    Part owners;
    std::vector<Expr> shares, concentrations;
    std::vector<Place> places;
    for (const Unknown& unknown : core_.unknowns) {
      if (!depends_on(log_weights, unknown.node)) continue;
      const Dist& prior = unknown.prior;
      if (!prior.is(FamilyId::dirichlet) && !prior.is(FamilyId::beta) && !is_standard_uniform(prior)) return false;
      owners.unknowns.push_back(with_flat_prior(unknown, [](const Expr&) { return true; }));
      for (std::uint32_t member = 0; member < prior.count; ++member) {
        const Dist own = prior.take({member});
        const Expr value = slice(unknown.node, member * prior.width, prior.width);
        for (std::uint32_t i = 0; i < prior.width; ++i)
          places.push_back({&unknown, static_cast<std::uint32_t>(member * prior.width + i)});
        if (prior.width == 1) places.emplace_back();
        shares.push_back(prior.width == 1 ? concat({value, 1 - value}) : value);
        concentrations.push_back(own.is(FamilyId::uniform) ? broadcast(1.0, 2) : concat(own.expressions()));
        if (concentrations.back().size() != shares.back().size()) return false;
        weights.group_ends.push_back(places.size());
      }
    }
    weights.concentrations = concat(std::move(concentrations));
    found_.shares = Expr::unknown(key_of("shares of clusters"), places.size());
    if (places.size() > 2 * most_components) return false;
    return places.empty() ||
           (read_powers(owners, log_weights, concat(std::move(shares)), weights) && define(places, found_.shares));
  }

  static bool is_standard_uniform(const Dist& prior) {
    return prior.is(FamilyId::uniform) && prior.support().lower.is_all(0) && prior.support().upper.is_all(1);
  }

  bool read_others() {
    UnknownSet with_role = defined_;
    for (const Place& scale : scales_) with_role.insert(scale.unknown->node);
    Part others;
    for (const Unknown& unknown : core_.unknowns) {
      if (!unknown.prior.is_normalised() || !unknown.prior.support().is_continuous()) return false;
      if (has_parent_among(unknown, with_role)) return false;
      if (!with_role.contains(unknown.node)) others.unknowns.push_back(unknown);
    }
    const Unconstrained space(others);
    found_.free = Expr::unknown(key_of("coordinates of clusters"), scales_.size() + space.free.size());
    const Substitution in_free(space.free, slice(found_.free, scales_.size(), space.free.size()));
    for (std::size_t k = 0; k < others.unknowns.size(); ++k)
      in_sampled_.set(others.unknowns[k].node, in_free(space.values[k]));

    std::vector<Expr> values, log_priors;
    for (const auto& [unknown, element] : scales_) {
      const Unknown one{.node = Expr::unknown(unknown->node.key(), 1), .prior = unknown->prior.take({element})};
      const Constrained scale = constrain(one, slice(found_.free, values.size(), 1));
      values.push_back(scale.value);
      log_priors.push_back(one.prior.log_density(scale.value) + scale.log_jacobian);
    }
    if (!define(scales_, concat(std::move(values)))) return false;
    log_priors.push_back(in_free(space.log_density()));
    found_.log_priors = concat(std::move(log_priors));
    std::vector<Expr> log_sds;
    for (const Expr& sd : components_.sds) log_sds.push_back(log(narrow(in_sampled_(sd), {0})));
    found_.log_sds = concat(std::move(log_sds));
    for (Expr* e : {&found_.mean_centres, &found_.mean_sds, &found_.weights.concentrations}) *e = in_sampled_(*e);
    return true;
  }

  // Whether swapping two components changes nothing.
  bool are_alike() const {
    const Weights& weights = found_.weights;
    const Expr& free = found_.free;
    const bool has_own_scales = found_.scale_count == found_.components;
    if (!has_own_scales && found_.scale_count > 1) return false;
    const Substitution at_one_scale(free,
                                    has_own_scales ? broadcast(Expr::unknown(free.key() + 1, 1), free.size()) : free);
    const bool has_own_shares = weights.group_ends.size() == 1 && weights.share_count() == found_.components;
    const auto is_own = [](const Index& shares) { return shares.size() == 1; };
    return common_element(found_.mean_centres) && common_element(found_.mean_sds) &&
           common_element(at_one_scale(found_.log_sds)) &&
           (!has_own_scales || common_element(at_one_scale(slice(found_.log_priors, 0, found_.components)))) &&
           std::ranges::max(weights.log_factors) - std::ranges::min(weights.log_factors) < 1e-9 &&
           (weights.share_count() == 0 || (has_own_shares && std::ranges::all_of(weights.shares_of, is_own) &&
                                           common_element(weights.concentrations)));
  }

  const Part& core_;
  Components components_;
  Structure found_;
  std::vector<Place> scales_;
  UnknownSet defined_;
  Substitution in_sampled_;
};

}  // namespace

std::optional<Structure> find_structure(const Part& declared, const Part& core, IsWanted is_wanted) {
  if (declared.terms.size() != 1 || declared.unknowns.size() > core.unknowns.size() + 1) return std::nullopt;
  const Term& rows = declared.terms[0];
  if (rows.kind != Term::Kind::observation || !rows.value.known() || rows.value->holds_nan || rows.dist.width != 1 ||
      rows.value.size() > most_rows || rows.value.size() < 2)
    return std::nullopt;
  const Unknown* labels = nullptr;
  for (const Unknown& unknown : declared.unknowns) {
    const Unknown* kept = core.find(unknown.node);
    if (kept != nullptr ? kept->prior.key() != unknown.prior.key() : labels != nullptr || !has_discrete_prior(unknown))
      return std::nullopt;
    if (kept == nullptr) labels = &unknown;
  }
  const std::size_t count =
      labels != nullptr ? labels->prior.support().few_values(most_components).size() : rows.dist.parts.size();
  if (!is_wanted(count, rows.value.size())) return std::nullopt;
  std::optional<Components> components = components_of(rows.dist, labels);
  std::optional<Structure> found = components ? Reader(core, std::move(*components)).read() : std::nullopt;
  if (!found) return std::nullopt;
  found->data = rows.value->values;
  std::ranges::sort(found->data);
  return found;
}

}  // namespace bmod::clusters
