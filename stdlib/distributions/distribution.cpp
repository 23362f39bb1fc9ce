#include "stdlib/distributions/distribution.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/fractions.hpp"
#include "stdlib/distributions/reading.hpp"

namespace bmod {
namespace {

Error no_formula(const Distribution& d, std::string_view field) {
  if (!d.dist.is_normalised()) {
    return Error("this `{}` is not normalised, so it has no `.{}`", d.dist.name(), field)
        .hint("declare `x ~` it, and ask about `x`");
  }
  return Error("`.{}` of this `{}` has no closed form", field, d.dist.name())
      .hint("declare `x ~` it, and ask for E(x), SD(x), P(x <= a) or interval(x)");
}

void require_numbers(const Distribution& d, std::string_view field) {
  if (d.element == Element::text) {
    throw Error("this `{}` gives texts, which have no `.{}`", d.dist.name(), field)
        .hint("use `.mode` or `.pdf(\"label\")`");
  }
}

// A vector's quantiles are those of its entries, each by itself.
Distribution by_element(const Distribution& d, std::string_view field) {
  if (d.event.empty()) return d;
  std::optional<Dist> each = d.dist.marginals(consecutive(d.dist.size()));
  if (!each) throw no_formula(d, field);
  return {std::move(*each), d.shape(), {}, d.element, d.rng};
}

Value summary(const Distribution& d, std::string_view field) {
  if (field != "mode") require_numbers(d, field);
  const Expr value = field == "mean"     ? d.dist.mean()
                     : field == "mode"   ? d.dist.mode()
                     : field == "median" ? by_element(d, field).dist.quantile(0.5)
                                         : d.dist.variance();
  if (!value) throw no_formula(d, field);
  return Array{field == "sd" ? sqrt(value) : value, d.shape(), field == "mode" ? d.element : Element::number};
}

Value density(const Distribution& d, std::string_view field, const Array& x) {
  if (!d.dist.has_density()) throw no_formula(d, field);
  if ((x.element == Element::text) != (d.element == Element::text)) {
    throw Error("this `{}` gives {}, so `.{}` needs them too", d.dist.name(),
                d.element == Element::text ? "texts" : "numbers", field);
  }
  const std::size_t axes = d.event.size() + (d.dist.family->needs_length() ? 1 : 0);
  if (x.shape.size() < axes) {
    throw Error("`.{}` of `{}` needs {}, but it is given {}", field, d.dist.name(), axes == 1 ? "a vector" : "a matrix",
                describe(x.shape));
  }
  d.dist.family->check_density(d.dist);
  const Shape shape = broadcast_shapes(d.shape(), x.shape);
  const Expr log_density = d.laid_out_as(shape).log_density(stretch(x.data, x.shape, shape));
  return Array{field == "pdf" ? exp(log_density) : log_density, without_last(shape, axes)};
}

void require_probabilities(std::span<const double> levels) {
  for (const double q : levels) {
    if (q < 0 || q > 1) throw Error("`.quantile` needs a probability between 0 and 1, but it is given {}", written(q));
  }
}

// `.cdf`, `.sf` and `.quantile`
Value at_points(const Distribution& whole, std::string_view field, const Array& x) {
  require_numbers(whole, field);
  if (field != "quantile" && !whole.event.empty()) throw no_formula(whole, field);
  if (field == "quantile" && x.data.known()) require_probabilities(x.data.values());
  const Distribution d = by_element(whole, field);
  const Shape shape = broadcast_shapes(d.members, x.shape);
  const Dist dist = d.members.empty() ? d.dist : d.laid_out_as(shape);
  const bool is_count = field != "quantile" && x.data.known() && dist.support().kind == Support::Kind::integer;
  const Expr points = stretch(is_count ? nearest_multiples(x.data, 1) : x.data, x.shape, shape);
  const Expr value = field == "quantile" ? dist.quantile(points)
                     : field == "cdf"    ? dist.log_cdf(points)
                                         : dist.log_sf(points);
  if (!value) throw no_formula(whole, field);
  return Array{broadcast(field == "quantile" ? value : exp(value), size_of(shape)), shape};
}

Value sample(const Distribution& d, const Arguments& arguments) {
  const Bound bound = arguments.bind("sample(n=)");
  if (!d.dist.is_normalised()) throw no_formula(d, "sample");
  if (!d.dist.known()) {
    throw Error("`.sample` needs known parameters, but those of this `{}` depend on unknowns", d.dist.name())
        .hint("declare `x ~` it, and write draws(x, n)");
  }
  const std::size_t n = bound.count("n", 1);
  limits::check_array_size(static_cast<double>(n) * static_cast<double>(d.dist.size()));
  const Shape shape = joined(bound.has("n") ? Shape{bound.axis("n")} : Shape(), d.shape());
  if (shape.size() > limits::axes) throw Error("an array may have at most {} axes", limits::axes);
  std::vector<double> values(size_of(shape));
  d.laid_out_as(shape).draw(*d.rng, values);
  return d.as_drawn({Expr(std::move(values)), shape, d.element});
}

Value method(const Distribution& d, std::string field) {
  const Key key = combine(d.dist.key(), key_of(field));
  const auto call = [d = Distribution(d), field = std::move(field)](const Arguments& arguments) {
    if (field == "sample") return sample(d, arguments);
    const std::string parameter = field == "quantile" ? "q" : "x", signature = fmt::format("{}({})", field, parameter);
    const Bound bound = arguments.bind(signature);
    return field.ends_with("pdf") ? density(d, field, bound.array(parameter))
                                  : at_points(d, field, bound.numbers(parameter));
  };
  return Value::function(call, key);
}

// The members of `d` for each element of `members`, with the entries of a value in the order of `event`.
Dist rearranged(const Distribution& d, const Shape& members, const Shape& event) {
  Dist result = d.dist;
  const bool all_shared =
      d.members.empty() && std::ranges::all_of(result.parts, [](const Dist& part) { return part.count == 1; });
  if (all_shared) {
    result.count = size_of(members);
  } else if (const Index positions = stretch_positions(d.members, members); positions != consecutive(result.count)) {
    result = result.take(positions);
  }
  if (event.empty()) return result;
  stretch_positions(d.event, event);
  const Index order = stretch_positions({d.event.back()}, {event.back()});
  if (std::ranges::is_sorted(order)) return result;
  if (std::optional<Dist> reordered = result.family->reordered(result, order)) return *reordered;
  throw Error("the labels {} are not in the order of this `{}`, which is {}", event.back().describe(), result.name(),
              d.event.back().describe());
}

constexpr std::array<std::string_view, 5> summaries{"mean", "sd", "var", "median", "mode"};
constexpr std::array<std::string_view, 6> methods{"pdf", "logpdf", "cdf", "sf", "quantile", "sample"};

}  // namespace

Distribution::Distribution(Dist dist, Shape members, Shape event, Element element, std::shared_ptr<Rng> rng)
    : dist(std::move(dist)),
      members(std::move(members)),
      event(std::move(event)),
      element(element),
      rng(std::move(rng)) {}

std::string Distribution::describe() const { return "a distribution"; }

Shape Distribution::shape() const { return joined(members, event); }

std::optional<Value> Distribution::field(std::string_view name) const {
  if (const Expr value = dist.parameter(name)) {
    const bool is_by_label = dist.is(FamilyId::categorical) && name != "values";
    const Shape own =
        is_by_label ? Shape{Axis(dist.support().values, element)} : dist.family->parameter_axes(dist, name, event);
    const Shape whole = joined(members, own);
    const Expr data = size_of(whole) == 0 ? Expr(std::vector<double>()) : every_row(value, size_of(own), dist.count);
    return Array{data, whole, name == "values" ? element : Element::number};
  }
  if (std::ranges::count(summaries, name) > 0) return summary(*this, name);
  if (std::ranges::count(methods, name) > 0) return method(*this, std::string(name));
  if (name == "dist" && dist.parts.size() == 1 && dist.parts[0].width == dist.width) {
    const Dist& part = dist.parts[0];
    return std::make_shared<Distribution>(part, part.count == dist.count ? members : Shape(), event, element, rng);
  }
  return std::nullopt;
}

std::vector<std::string> Distribution::field_names() const {
  std::vector<std::string> names = dist.parameter_names();
  for (const std::string_view name : summaries) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  names.insert(names.end(), methods.begin(), methods.end());
  return names;
}

Dist Distribution::laid_out_as(const Shape& target) const {
  if (target.empty() && members.empty() && event.empty()) return dist;
  const Shape leading = without_last(target, event.size());
  try {
    if (target.size() < members.size() + event.size()) stretch_positions(shape(), target);
    const Dist result = rearranged(*this, leading, {target.begin() + std::ssize(leading), target.end()});
    return dist.family->needs_length() && !leading.empty() ? dist.family->in_sequences(result, leading.back().length())
                                                           : result;
  } catch (Error& error) {
    const std::string wanted = bmod::describe(target), own = bmod::describe(shape());
    if (wanted == own) throw;
    error.diagnostic.message = fmt::format("this `{}` gives {}, which does not fit {}", dist.name(), own, wanted);
    throw;
  }
}

}  // namespace bmod
