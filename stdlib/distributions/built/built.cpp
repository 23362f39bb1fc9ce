#include "stdlib/distributions/built/built.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lang/base/unfitted.hpp"
#include "lang/values/list.hpp"
#include "stdlib/distributions/numerics/search.hpp"

namespace bmod {
namespace {

// The items of a list, with their labels. Numbers alone arrive as an array, and labelled items may be a record.
List items_of(const Value& value, const std::string& what) {
  if (const auto* list = value.object<List>()) return *list;
  if (const Record* record = value.record()) {
    const Array names = Value::texts(record->names).array(what);
    return List(record->values, Axis({names.data.values().begin(), names.data.values().end()}, Element::text));
  }
  const Array* array = value.boxed_array();
  if (!array || array->shape.size() != 1) {
    throw Error("{} must be a list of distributions, but it is {}", what, value.describe())
        .hint("write [Normal(0, 1), Normal(3, 1)], or [Normal(mu[k], 1) for k in 1..K]");
  }
  std::vector<Value> numbers;
  for (std::size_t k = 0; k < array->data.size(); ++k)
    numbers.emplace_back(Array{slice(array->data, k, 1), {}, array->element});
  return List(std::move(numbers), array->shape[0]);
}

bool is_whole(const Support& support) { return support.range().whole; }

Support::Kind kind_of_union(std::span<const Support> supports) {
  const auto all = [&](auto test) { return std::ranges::all_of(supports, test); };
  if (all([&](const Support& s) { return s.kind == supports[0].kind; })) return supports[0].kind;
  if (all(is_whole)) return Support::Kind::integer;
  const auto is_free = [](const Support& s) {
    return s.kind == Support::Kind::real || s.kind == Support::Kind::ordered;
  };
  return all(is_free) ? Support::Kind::real : Support::Kind::other;
}

}  // namespace

Distribution distribution_in(const Value& value, const std::string& what, Span span, bool allows_number) {
  if (const auto* distribution = value.object<Distribution>()) {
    if (distribution->dist.has_density() && !distribution->dist.family->needs_length()) return *distribution;
    throw Error("{} must be a distribution with a density for each value, which `{}` is not", what,
                distribution->dist.name())
        .hint("declare an unknown with `~`, and build on that with `if` or `observe`")
        .at(span);
  }
  if (value.describe() == "a distribution") {
    give_up_if_unfitted();
    throw Error("{} needs a closed form, which this posterior does not have", what)
        .hint("go on with the unknown itself, and state conditions on it with `observe`")
        .at(span);
  }
  if (!allows_number || !value.is_array_like()) {
    Error error("{} must be a distribution, but it is {}", what, value.describe());
    throw std::move(error).hint("write one with its parameters, such as Normal(0, 1)").at(span);
  }
  const Array point = value.array(what);
  return {make_point_mass(point.data), point.shape, {}, point.element, nullptr};
}

Distribution scalar_distribution_in(const Bound& bound, std::string_view parameter) {
  const Span span = bound.find(parameter)->span;
  Distribution base = distribution_in(bound[parameter], bound.what(parameter), span);
  if (!base.event.empty() || base.element == Element::text) {
    throw Error("{} must give single numbers, which this `{}` does not", bound.what(parameter), base.dist.name())
        .at(span);
  }
  return base;
}

std::vector<Distribution> distributions_in(const Bound& bound, std::string_view parameter, const Axis& axis) {
  const Span span = bound.find(parameter)->span;
  const List list = items_of(bound[parameter], bound.what(parameter));
  if (list.items.size() != axis.length()) {
    throw Error("`{}` has {} probabilities but {} distributions", bound.callee(), axis.length(), list.items.size())
        .at(span);
  }
  std::vector<Distribution> parts;
  for (const std::size_t k : stretch_positions({list.axis}, {axis})) {
    const Distribution& part =
        parts.emplace_back(distribution_in(list.items[k], "each of " + bound.what(parameter), span, true));
    if (describe(part.event) != describe(parts[0].event) ||
        (part.element == Element::text) != (parts[0].element == Element::text)) {
      throw Error("{} must all give values of one shape and kind, but `{}` and `{}` do not", bound.what(parameter),
                  parts[0].dist.name(), part.dist.name())
          .at(span);
    }
  }
  return parts;
}

Element element_of(std::span<const Distribution> parts) {
  const bool all_alike = std::ranges::count(parts, parts[0].element, &Distribution::element) == std::ssize(parts);
  return all_alike ? parts[0].element : Element::number;
}

Dist part_for(const Distribution& part, const Shape& members, const Shape& event) {
  return part.laid_out_as(part.members.empty() ? event : joined(members, event));
}

Bounds bounds_in(const Bound& bound) {
  const auto read = [&](std::string_view name, double otherwise) {
    return bound.has(name) ? checked_parameter(bound.callee(), {name, Domain::extended}, *bound.find(name))
                           : Array{otherwise};
  };
  Bounds bounds{read("lower", -infinity), read("upper", infinity)};
  if (!bounds.lower.data.known() || !bounds.upper.data.known()) return bounds;
  const Shape shape = broadcast_shapes(bounds.lower.shape, bounds.upper.shape);
  const Expr lower = for_members(bounds.lower, shape).value, upper = for_members(bounds.upper, shape).value;
  for (std::size_t i = 0; i < size_of(shape); ++i) {
    if (!(lower.value(i) > upper.value(i))) continue;
    throw Error("in `{}`, `lower` must not be above `upper`, but `lower`{} is {} and `upper` is {}", bound.callee(),
                subscript(shape, i), written(lower.value(i)), written(upper.value(i)));
  }
  return bounds;
}

Dist with_count(const Dist& part, std::size_t count) {
  if (part.count == count) return part;
  if (part.count == 1 && part.parts.empty()) return {part.family, part.args, {}, count, part.width};
  Index members(count);
  for (std::size_t i = 0; i < count; ++i) members[i] = i / (count / part.count);
  return part.take(members);
}

bool any_part_periodic(const Dist& dist) {
  return std::ranges::any_of(dist.parts, [](const Dist& part) { return part.family->is_periodic(part); });
}

std::optional<Dist> with_parts_reordered(Dist dist, const Index& order) {
  for (Dist& part : dist.parts) {
    std::optional<Dist> moved = part.family->reordered(part, order);
    if (!moved) return std::nullopt;
    part = std::move(*moved);
  }
  return dist;
}

Support union_of(std::span<const Dist> parts, std::size_t count) {
  std::vector<Support> supports;
  for (const Dist& part : parts) supports.push_back(with_count(part, count).support());
  Support result{kind_of_union(supports), supports[0].lower, supports[0].upper};
  std::set<double> values;
  for (const Support& support : supports) {
    result.lower = result.lower.is_all(-infinity) || support.lower.is_all(-infinity) ? Expr(-infinity)
                                                                                     : min(result.lower, support.lower);
    result.upper = result.upper.is_all(infinity) || support.upper.is_all(infinity) ? Expr(infinity)
                                                                                   : max(result.upper, support.upper);
    values.insert(support.values.begin(), support.values.end());
  }
  if (result.kind == Support::Kind::listed) result.values.assign(values.begin(), values.end());
  return result;
}

std::vector<Expr> comparable_log_densities(std::span<const Dist> parts, const Expr& x, std::size_t count,
                                           std::span<const Expr> are_chosen) {
  const bool all_masses = std::ranges::all_of(parts, [](const Dist& part) { return part.support().is_discrete(); });
  std::vector<Expr> log_densities, atoms;
  Expr any_atom = 0.0;
  for (const Dist& shared : parts) {
    const Dist part = with_count(shared, count);
    log_densities.push_back(part.log_density(x));
    if (all_masses) continue;
    const Expr is_chosen = are_chosen.empty() ? 1.0 : are_chosen[atoms.size()];
    any_atom = either(any_atom, both(is_chosen, atoms.emplace_back(part.family->is_atom(part, x))));
  }
  for (std::size_t k = 0; k < atoms.size(); ++k)
    log_densities[k] = where(either(atoms[k], negation(any_atom)), log_densities[k]);
  return log_densities;
}

std::vector<double> atoms_of(const Dist& dist) {
  std::vector<double> atoms = dist.support().values;
  const auto add = [&](const Expr& e) {
    if (e && e.known())
      std::ranges::copy_if(e.values(), std::back_inserter(atoms), [](double x) { return std::isfinite(x); });
  };
  if (dist.parameter("p_zero")) add(0.0);
  if (dist.traits().is_censored) add(concat({dist.parameter("lower"), dist.parameter("upper")}));
  if (dist.known() && dist.parts.empty() && !dist.support().is_continuous()) add(dist.mode());
  for (const Dist& part : dist.parts) std::ranges::copy(atoms_of(part), std::back_inserter(atoms));
  const std::set distinct(atoms.begin(), atoms.end());
  return {distinct.begin(), distinct.end()};
}

Expr mode_with_atoms(const Dist& dist) {
  Expr mode = search_mode(dist), heaviest = -infinity;
  if (!mode || dist.support().kind != Support::Kind::other) return mode;
  for (const double atom : atoms_of(dist)) {
    const Expr at = broadcast(atom, dist.count), mass = where(dist.family->is_atom(dist, at), dist.log_density(at));
    const Expr is_heavier = less(heaviest, mass);
    mode = select(is_heavier, at, mode);
    heaviest = select(is_heavier, mass, heaviest);
  }
  return mode;
}

void draw_from_chosen(std::span<const Dist> parts, std::span<const std::size_t> chosen, Rng& rng,
                      std::span<double> out) {
  std::vector<Index> members(parts.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] < parts.size()) members[chosen[i]].push_back(i);
  }
  std::ranges::fill(out, not_a_number);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Dist part = parts[k].count == 1 ? with_count(parts[k], members[k].size()) : parts[k].take(members[k]);
    std::vector<double> draws(part.size());
    part.draw(rng, draws);
    for (std::size_t i = 0; i < part.count; ++i)
      std::copy_n(&draws[i * part.width], part.width, &out[members[k][i] * part.width]);
  }
}

Expr BuiltFamily::parameter(const Dist& dist, std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name);
  return found == parameters_.end() ? Expr() : dist.args[found - parameters_.begin()].value;
}

bool BuiltFamily::is_normalised(const Dist& dist) const {
  return std::ranges::all_of(dist.parts, &Dist::is_normalised);
}

}  // namespace bmod
