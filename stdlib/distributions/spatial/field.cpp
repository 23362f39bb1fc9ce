#include "stdlib/distributions/spatial/field.hpp"

namespace bmod {

Expr NormalField::parameter(const Dist& dist, std::string_view name) const {
  if (name == "mean") return mean(dist);
  if (name == traits().scale) return squares(dist, broadcast(0.0, dist.size()))->sd;
  return ParametricFamily::parameter(dist, name);
}

Shape NormalField::parameter_axes(const Dist& /*dist*/, std::string_view name, const Shape& event) const {
  return name == "mean" ? event : Shape();
}

std::optional<Squares> NormalField::squares(const Dist& dist, const Expr& x) const {
  if (dist.count == 1) return member_squares(dist, x);
  std::vector<Expr> values, sds, constants;
  for (std::uint32_t member = 0; member < dist.count; ++member) {
    const Squares own = member_squares(dist.take({member}), row(x, dist.width, member));
    values.push_back(own.values);
    sds.push_back(broadcast(own.sd, own.values.size()));
    constants.push_back(own.log_constant);
  }
  return Squares{concat(std::move(values)), concat(std::move(sds)), concat(std::move(constants))};
}

Expr NormalField::log_density(const Dist& dist, const Expr& x) const {
  const Squares all = *squares(dist, x);
  const Expr total = all.values.size() == 0 ? 0.0
                     : all.sd.size() == 1   ? sum(square(all.values)) / square(all.sd)
                                            : sum(square(over(all.values, all.sd)), dist.count);
  return guarded(dist, x, all.log_constant - 0.5 * total);
}

std::optional<Spread> NormalField::spread(const Dist& dist) const {
  const Expr sd = along_rows(dist.args[0].value, dist.width);
  return Spread{0.0, sd * tile(1 / sqrt(precision_diagonal()), dist.count)};
}

Value field_from(const Bound& call, const std::shared_ptr<const ParametricFamily>& family, const Axis& places,
                 const std::shared_ptr<Rng>& rng) {
  Dist dist{family, {}, {}, 1, places.length()};
  for (const Parameter& parameter : family->parameters()) {
    const Argument* argument = call.find(parameter.name);
    const Array value = argument ? checked_parameter(call.callee(), parameter, *argument) : Array{*parameter.fallback};
    if (!value.shape.empty()) throw Error("{} must be a single number", call.what(parameter.name)).at(argument->span);
    dist.args.push_back({value.data});
  }
  return std::make_shared<Distribution>(std::move(dist), Shape(), Shape{places}, Element::number, rng);
}

}  // namespace bmod
