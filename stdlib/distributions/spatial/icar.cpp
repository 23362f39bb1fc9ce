// p(x) = sqrt(det*(L) / (2 pi sd^2)^(n - parts)) exp(-sum over edges (x[i] - x[j])^2 / (2 sd^2))
// on the fields that sum to 0 on each connected part. det*(L) multiplies the Laplacian's eigenvalues that are not 0.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/spatial/contrasts.hpp"
#include "stdlib/distributions/spatial/field.hpp"
#include "stdlib/distributions/spatial/flows.hpp"

namespace bmod {
namespace {

const Parameter field_sd{"sd", Domain::positive, 1};

// All that is free of `sd`. If it is scaled, the variances of each part have a geometric mean of 1, and an island is a
// standard Normal (Freni-Sterrantino, Ventrucci and Rue, 2018).
class IntrinsicField {
 public:
  IntrinsicField(const Bound& call, bool is_scaled)
      : map(call), is_scaled(is_scaled), contrasts_(map), factor_(map.edges, anchored_degrees().values(), 1) {
    const Expr sizes = map.part_sums(1.0);
    const Expr log_variances = is_scaled ? map.part_sums(log(variances())) / sizes : broadcast(0.0, sizes.size());
    scales_ = gather(exp(-0.5 * log_variances), map.part_of);
    for (const Index& part : map.parts) {
      if (is_scaled && part.size() == 1) islands_.push_back(part[0]);
    }
    // By the matrix-tree theorem.
    log_determinant_ = factor_.log_determinant() + sum(log(sizes) + (sizes - 1) * log_variances).value();
  }

  std::size_t rank() const { return contrasts_.size() + islands_.size(); }

  Expr from_coordinates(const Expr& w) const {
    const Expr field = scales_ * contrasts_.field(w);
    if (islands_.empty()) return field;
    return field + scatter_add(slice(w, contrasts_.size(), islands_.size()), islands_, map.size());
  }

  Expr precision_diagonal() const { return concat({contrasts_.roughness(), broadcast(1.0, islands_.size())}); }

  Squares squares(const Expr& x, const Expr& sd) const {
    return {concat({map.differences(x / scales_), gather(x, islands_)}), sd, log_constant(sd)};
  }

  Squares squares_of_coordinates(const Expr& w, const Expr& sd) const {
    const Expr unscaled = map.differences(contrasts_.field(w));
    return {concat({unscaled, slice(w, contrasts_.size(), islands_.size())}), sd, log_constant(sd) + log_volume()};
  }

  Expr sums_to_zero(const Expr& x) const {
    const Expr tied = x * (1 - scatter_add(1.0, islands_, map.size()));
    return all_in_row(less_equal(abs(map.part_sums(tied)), sum_tolerance * map.part_sums(abs(tied))), map.parts.size());
  }

  Expr draw_coordinates(Rng& rng) const {
    std::vector<double> anchored(map.size()), alone(islands_.size());
    rng.fill_normal(anchored);
    rng.fill_normal(alone);
    factor_.correlate(anchored);
    return concat({contrasts_.coordinates(Expr(std::move(anchored))), Expr(std::move(alone))});
  }

  // Gives the coordinates `w` in terms of as many flows, and tells `change` how their field comes from those.
  Expr from_flows(const Expr& w, const Expr& flows, Flows& change) const {
    Index place_in_order(map.size()), children, parents;
    for (const Index& part : map.parts) {
      for (std::uint32_t k = 0; k < part.size(); ++k) place_in_order[part[k]] = k;
      for (const std::uint32_t place : std::span(part).subspan(1)) children.push_back(place);
    }
    if (children.empty()) return flows;
    for (const std::uint32_t child : children)
      parents.push_back(std::ranges::min(map.adjacent[child], {}, [&](std::uint32_t p) { return place_in_order[p]; }));
    const Expr along = slice(flows, 0, children.size());
    const Expr field = scatter_add(along, children, map.size()) - scatter_add(along, parents, map.size());
    change.in_flows.set(change.fields.emplace_back(contrasts_.field(w)), field);
    return concat({contrasts_.coordinates(field), slice(flows, children.size(), islands_.size())});
  }

  const Neighbours map;
  const bool is_scaled;

 private:
  // Tying one place of each part to 0 makes the precision proper, and leaves the differences as they were.
  Expr anchored_degrees() const {
    Index anchors;
    for (const Index& part : map.parts) anchors.push_back(part[0]);
    return map.degrees() + scatter_add(1.0, anchors, map.size());
  }

  // Of the anchored field less its parts' means; 1 for an island.
  Expr variances() const {
    const Expr sizes = gather(map.part_sums(1.0), map.part_of), shares = 1 / sizes;
    std::vector<double> solved = shares->values;
    factor_.solve(solved);
    const Expr with_mean(std::move(solved)), of_mean = gather(map.part_sums(with_mean), map.part_of) / sizes;
    return select(equal(sizes, 1), 1.0, Expr(factor_.inverse_diagonal()) - 2 * with_mean + of_mean);
  }

  Expr log_constant(const Expr& sd) const {
    return 0.5 * log_determinant_ - static_cast<double>(rank()) * (log(sd) + special::log_sqrt_two_pi);
  }

  Expr log_volume() const { return sum(log(scales_) * (1 - 1 / gather(map.part_sums(1.0), map.part_of))); }

  Contrasts contrasts_;
  NetworkFactor factor_;
  Expr scales_;
  Index islands_;  // that are free
  double log_determinant_ = 0;
};

// The coordinates of an ICAR, which are free.
class IcarCoordinates final : public NormalField {
 public:
  explicit IcarCoordinates(const std::shared_ptr<const IntrinsicField>& field)
      : NormalField("ICAR", {field_sd}, {field, &field->map}), field_(field) {}

  Key key() const override { return combine(NormalField::key(), field_->is_scaled); }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_members(dist, out, [&](std::size_t i, std::span<double> w) {
      std::ranges::copy((dist.args[0].value.value(i) * field_->draw_coordinates(rng)).values(), w.begin());
    });
  }

  const IntrinsicField& field() const { return *field_; }

 private:
  Squares member_squares(const Dist& member, const Expr& w) const override {
    return field_->squares_of_coordinates(w, member.args[0].value);
  }
  Expr precision_diagonal() const override { return field_->precision_diagonal(); }

  std::shared_ptr<const IntrinsicField> field_;
};

class Icar final : public ParametricFamily {
 public:
  explicit Icar(const std::shared_ptr<const IntrinsicField>& field)
      : ParametricFamily("ICAR", {field_sd}, 1), field_(field), free_(std::make_shared<const IcarCoordinates>(field)) {}

  Traits traits() const override { return {.is_joint = true}; }
  Key key() const override { return combine(free_->key(), ParametricFamily::key()); }
  Support support(const Dist& /*dist*/) const override { return {.kind = Support::Kind::other}; }
  Expr mean(const Dist& dist) const override { return broadcast(0.0, dist.width); }
  Expr mode(const Dist& dist) const override { return mean(dist); }
  std::optional<Dist> reordered(const Dist& /*dist*/, const Index& /*order*/) const override { return {}; }

  std::optional<Dist> coordinates(const Dist& dist) const override {
    return Dist{free_, dist.args, {}, dist.count, field_->rank()};
  }

  Expr from_coordinates(const Dist& dist, const Expr& w) const override {
    const std::size_t rank = field_->rank();
    return for_each_member(dist.count,
                           [&](std::size_t i) { return field_->from_coordinates(slice(w, i * rank, rank)); });
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const auto of_member = [&](std::size_t i) {
      const Expr own = row(x, dist.width, i);
      const auto [values, sd, constant] = field_->squares(own, element(dist.args[0].value, i));
      return where(field_->sums_to_zero(own), constant - 0.5 * sum(square(values)) / square(sd));
    };
    return guarded(dist, x, for_each_member(dist.count, of_member));
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    std::vector<double> w(dist.count * field_->rank());
    coordinates(dist)->draw(rng, w);
    std::ranges::copy(from_coordinates(dist, Expr(std::move(w))).values(), out.begin());
  }

 private:
  std::shared_ptr<const IntrinsicField> field_;
  std::shared_ptr<const Family> free_;
};

}  // namespace

std::optional<Flows> flows_of(const Dist& prior, const Expr& coordinates) {
  const auto* family = dynamic_cast<const IcarCoordinates*>(prior.family.get());
  if (!family) return std::nullopt;
  const IntrinsicField& field = family->field();
  Flows flows{Expr::unknown(combine(coordinates.key(), key_of("flows")), coordinates.size())};
  const auto of_member = [&](std::size_t i) {
    return field.from_flows(row(coordinates, prior.width, i), row(flows.unknown, prior.width, i), flows);
  };
  flows.in_flows.set(coordinates, for_each_member(prior.count, of_member));
  // The Gram matrix of a tree's edges has the number of its places for its determinant.
  flows.log_jacobian = 0.5 * static_cast<double>(prior.count) * sum(log(field.map.part_sums(1.0))).value();
  return flows;
}

Value call_icar(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound call = arguments.bind("ICAR(n, from, to, sd=1, scaled=false)");
  const double scaled = call.number("scaled", 0);
  if (scaled != 0 && scaled != 1)
    throw Error("{} must be true or false", call.what("scaled")).at(call.find("scaled")->span);
  const auto field = std::make_shared<const IntrinsicField>(call, scaled == 1);
  return field_from(call, std::make_shared<const Icar>(field), field->map.axis, rng);
}

}  // namespace bmod
