#include "stdlib/distributions/dist.hpp"

#include <algorithm>

#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/formulas.hpp"

namespace bmod {
namespace {

Expr nothing() { return Expr(std::vector<double>()); }

Expr with_size(const Expr& e, std::size_t size) { return e ? broadcast(e, size) : e; }

// One of a family's functions of a point, as long as the longer of the members and the points.
Expr at_each(const Dist& dist, const Expr& x, Expr (Family::*function)(const Dist&, const Expr&) const) {
  const std::size_t size = dist.count == 1 ? x.size() : dist.count;
  return size == 0 ? nothing() : with_size(((*dist.family).*function)(dist, x), size);
}

Expr for_all_members(const Dist& dist, Expr (Family::*function)(const Dist&) const, std::size_t width) {
  if (dist.size() == 0) return nothing();
  const Expr result = ((*dist.family).*function)(dist);
  return result ? every_row(result, width, dist.count) : result;
}

Index each_repeated(std::size_t count, std::size_t times) {
  Index index(count * times);
  for (std::size_t i = 0; i < index.size(); ++i) index[i] = i / times;
  return index;
}

// Takes its values from the front of `values`.
Dist copies_at_points(const Dist& dist, std::span<const Expr>& values, std::size_t points) {
  Dist result = dist;
  result.count = dist.count * points;
  for (DistArgument& arg : result.args) {
    const bool shared = arg.value.size() == arg.width;
    if (!arg.value.known()) {
      arg.value =
          shared && dist.count != 1 ? take_rows(values[0], each_repeated(points, dist.count), arg.width) : values[0];
    } else if (!shared) {
      arg.value = tile(arg.value, points);
    }
    values = values.subspan(1);
  }
  for (Dist& part : result.parts) {
    const Dist copies = copies_at_points(part, values, points);
    if (part.count != 1) {
      part = copies;
    } else if (!part.known()) {
      part = dist.count == 1 ? copies : copies.take(each_repeated(points, dist.count));
    }
  }
  return result;
}

}  // namespace

Expr Family::is_atom(const Dist& dist, const Expr& x) const {
  const Support values = support(dist);
  return values.is_discrete() ? values.contains(x, dist.width) : 0.0;
}

std::optional<Spread> Family::spread(const Dist& dist) const {
  const Traits own = traits();
  if (own.scale.empty() || own.is_joint) return std::nullopt;
  Dist standard = own.on_log_scale ? make_dist(FamilyId::normal, {0.0, 1.0}, dist.count) : dist;
  const std::vector<std::string> names = parameter_names();
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (names[k] == own.location || names[k] == own.scale) standard.args[k].value = names[k] == own.scale ? 1.0 : 0.0;
  }
  return Spread{dist.location(), dist.scale(), std::move(standard)};
}

std::string_view Dist::name() const { return family->name(); }
Traits Dist::traits() const { return family->traits(); }
std::optional<Spread> Dist::spread() const { return family->spread(*this); }
Expr Dist::parameter(std::string_view name) const { return family->parameter(*this, name); }
std::vector<std::string> Dist::parameter_names() const { return family->parameter_names(); }
Support Dist::support() const { return family->support(*this); }
bool Dist::is_normalised() const { return family->is_normalised(*this); }
bool Dist::has_density() const { return family->has_density(); }

bool Dist::is_improper() const {
  if (!is(FamilyId::flat)) return false;
  const Range range = support().range();
  return range.high - range.low == infinity;
}

Expr Dist::log_density(const Expr& x) const {
  return size() == 0 ? Expr(std::vector<double>(count))
                     : with_size(family->log_density(*this, broadcast(x, size())), count);
}

Expr Dist::log_cdf(const Expr& x) const { return at_each(*this, x, &Family::log_cdf); }
Expr Dist::log_sf(const Expr& x) const { return at_each(*this, x, &Family::log_sf); }
Expr Dist::quantile(const Expr& q) const { return at_each(*this, q, &Family::quantile); }
Expr Dist::mean() const { return for_all_members(*this, &Family::mean, width); }
Expr Dist::variance() const { return for_all_members(*this, &Family::variance, width); }
Expr Dist::mode() const { return for_all_members(*this, &Family::mode, width); }
double Dist::tail_index() const {
  const Traits own = traits();
  double least = !own.has_power_tail ? infinity : own.tail_index.empty() ? 1 : parameter(own.tail_index).range().low;
  for (const Dist& part : parts) least = std::min(least, part.tail_index());
  return least;
}

Expr Dist::covariance() const {
  return width == 1 ? variance() : for_all_members(*this, &Family::covariance, width * width);
}

std::optional<Dist> Dist::marginals(const Index& elements) const {
  if (std::optional<Dist> own = family->marginals(*this, elements)) return own;
  return width == 1 ? std::optional(take(elements)) : std::nullopt;
}

void Dist::draw(Rng& rng, std::span<double> out) const {
  if (!out.empty()) family->draw(*this, rng, out);
}

Dist Dist::take(const Index& members) const {
  Dist result = *this;
  result.count = members.size();
  for (DistArgument& arg : result.args) {
    if (arg.value.size() != arg.width) arg.value = take_rows(arg.value, members, arg.width);
  }
  for (Dist& part : result.parts) {
    if (part.count == 1 || count == 0) continue;
    const std::size_t run = part.count / count;
    Index taken(members.size() * run);
    for (std::size_t i = 0; i < taken.size(); ++i) taken[i] = members[i / run] * run + i % run;
    part = part.take(taken);
  }
  return result;
}

std::vector<Expr> Dist::expressions() const {
  std::vector<Expr> all;
  for (const DistArgument& arg : args) all.push_back(arg.value);
  for (const Dist& part : parts) std::ranges::move(part.expressions(), std::back_inserter(all));
  return all;
}

Dist Dist::rewritten(const std::function<Expr(const Expr&)>& rewrite) const {
  Dist result = *this;
  for (DistArgument& arg : result.args) arg.value = rewrite(arg.value);
  for (Dist& part : result.parts) part = part.rewritten(rewrite);
  return result;
}

Dist Dist::at_points(std::span<const Expr> values, std::size_t points) const {
  return copies_at_points(*this, values, points);
}

bool Dist::known() const {
  return std::ranges::all_of(args, [](const DistArgument& arg) { return arg.value.known(); }) &&
         std::ranges::all_of(parts, &Dist::known);
}

Key Dist::key() const {
  Key result = combine(family->key(), combine(count, width));
  for (const DistArgument& arg : args) result = combine(result, arg.value.key());
  for (const Dist& part : parts) result = combine(result, part.key());
  return result;
}

}  // namespace bmod
