#include "stdlib/distributions/built/autoregression.hpp"

#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod {
namespace {

// The arguments are the sds, the offsets, and the coefficients for each list of sources. A source past the end is 0.
class Autoregression final : public Family {
 public:
  explicit Autoregression(std::vector<Index> sources) : key_(key_of("an autoregression")) {
    for (Index& each : sources) {
      for (const std::uint32_t source : each) key_ = combine(key_, source);
      sources_.push_back(std::make_shared<const Index>(std::move(each)));
    }
  }

  std::string_view name() const override { return "Normal"; }
  Key key() const override { return key_; }
  Support support(const Dist& /*dist*/) const override { return {}; }

  Dist steps(const Dist& member, const Expr& series) const {
    const Expr padded = concat({series, 0.0});
    Expr mean = member.args[1].value;
    for (std::size_t k = 0; k < sources_.size(); ++k)
      mean = mean + member.args[2 + k].value * gather(padded, sources_[k]);
    return make_dist(FamilyId::normal, {mean, member.args[0].value}, member.width);
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    std::vector<Expr> densities;
    for (std::uint32_t member = 0; member < dist.count; ++member) {
      const Expr series = slice(x, member * dist.width, dist.width);
      densities.push_back(sum(steps(dist.take({member}), series).log_density(series)));
    }
    return concat(std::move(densities));
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    for (std::size_t member = 0; member < dist.count; ++member) {
      const std::span<double> series = out.subspan(member * dist.width, dist.width);
      for (std::size_t t = 0; t < dist.width; ++t) {
        const auto argument = [&](std::size_t k) {
          return member_values(dist.args[k], member)[dist.args[k].width == 1 ? 0 : t];
        };
        double value = argument(0) >= 0 ? argument(1) + argument(0) * rng.normal() : not_a_number;
        for (std::size_t k = 0; k < sources_.size(); ++k) {
          if (const std::size_t source = (*sources_[k])[t]; source < t) value += argument(2 + k) * series[source];
        }
        series[t] = value;
      }
    }
  }

 private:
  Key key_;
  std::vector<std::shared_ptr<const Index>> sources_;
};

// Of the longest path through the rows, or 0 if one reads itself or a later one.
std::size_t depth_of_rows(const Sparse& linear) {
  Index depths(linear.rows(), 1);
  for (std::size_t t = 0; t < depths.size(); ++t) {
    for (const std::uint32_t source : linear.row(t)) {
      if (source >= t) return 0;
      depths[t] = std::max(depths[t], depths[source] + 1);
    }
  }
  return std::ranges::max(depths);
}

}  // namespace

std::optional<Dist> as_autoregression(const Dist& steps, const Expr& series, std::size_t least_depth) {
  constexpr std::size_t most_sources = 64;
  const std::size_t n = series.size();
  if (!steps.is(FamilyId::normal) || n < least_depth || depends_on(steps.scale(), series)) return std::nullopt;
  const std::optional<SparseAffine> form = AffineReader({&series, 1}).read_sparse(broadcast(steps.location(), n));
  if (!form || depth_of_rows(*form->linear) < least_depth) return std::nullopt;
  const Sparse& linear = *form->linear;
  std::size_t longest = 0;
  for (std::size_t t = 0; t < n; ++t) longest = std::max(longest, linear.row(t).size());
  if (longest > most_sources) return std::nullopt;

  Dist whole{.args = {{steps.scale(), steps.scale().size()}, {form->offset, form->offset.size()}}, .width = n};
  std::vector<Index> sources(longest, Index(n, n));
  for (std::size_t k = 0; k < longest; ++k) {
    Index entries(n);  // the coefficient of a missing source is any that exists
    for (std::size_t t = 0; t < n; ++t) {
      if (k >= linear.row(t).size()) continue;
      entries[t] = linear.starts[t + 1] - 1 - k;
      sources[k][t] = linear.columns[entries[t]];
    }
    const Expr coefficients = gather(linear.values, std::move(entries));
    const bool are_alike =
        coefficients.known() && coefficients->errors.empty() && coefficients.is_all(coefficients.value());
    whole.args.push_back(are_alike ? DistArgument{coefficients.value()} : DistArgument{coefficients, n});
  }
  whole.family = std::make_shared<const Autoregression>(std::move(sources));
  return whole;
}

bool is_autoregression(const Dist& dist) { return dynamic_cast<const Autoregression*>(dist.family.get()) != nullptr; }

Dist steps_given(const Dist& autoregression, const Expr& series) {
  return dynamic_cast<const Autoregression&>(*autoregression.family).steps(autoregression, series);
}

}  // namespace bmod
