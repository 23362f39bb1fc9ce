#include "runtime/infer/reduce/mirror.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_unknowns = 12, most_signed = 6, most_candidates = 512;

// Number i of the image is signs[i] times number sources[i], with the unknowns laid end to end. It is its own inverse.
struct Mirror {
  Index sources;
  std::vector<double> signs;

  Expr of(const Expr& all) const { return gather(all, sources) * Expr(signs); }
};

class Candidates {
 public:
  explicit Candidates(const Part& part) : unknowns_(part.unknowns), layout_{part.nodes()} {
    const Mirror identity{consecutive(part.size()), std::vector<double>(part.size(), 1)};
    add_signs(identity);
    for (std::size_t length = 2; length <= 4; ++length) {
      for (std::size_t b = 1; b < length; ++b) {
        for (std::size_t a = 0; a < b; ++a) add_swap_along_axis(identity, length, a, b);
      }
    }
    for (std::size_t b = 1; b < unknowns_.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        if (unknowns_[a].node.size() > 1 && are_alike(a, b)) add_swaps_of_numbers(swapped(identity, a, b), 0);
      }
    }
  }

  std::vector<Mirror> all;

 private:
  std::size_t first_of(std::size_t k) const { return layout_.first_column(unknowns_[k].node); }

  bool are_alike(std::size_t a, std::size_t b) const {
    const Expr &x = unknowns_[a].node, &y = unknowns_[b].node;
    return x.size() == y.size() && x.range().low == y.range().low && x.range().high == y.range().high;
  }

  Mirror swapped(Mirror mirror, std::size_t a, std::size_t b) const {
    std::swap_ranges(&mirror.sources[first_of(a)], &mirror.sources[first_of(a)] + unknowns_[a].node.size(),
                     &mirror.sources[first_of(b)]);
    return mirror;
  }

  void add_signs(const Mirror& identity) {
    Index open = consecutive(unknowns_.size());
    std::erase_if(open, [&](std::size_t k) { return !spans_real_line(unknowns_[k]); });
    for (std::size_t set = 1; open.size() <= most_signed && set < std::size_t{1} << open.size(); ++set) {
      Mirror& mirror = all.emplace_back(identity);
      for (std::size_t k = 0; k < open.size(); ++k) {
        if ((set >> k & 1) != 0) std::fill_n(&mirror.signs[first_of(open[k])], unknowns_[open[k]].node.size(), -1);
      }
    }
  }

  void add_swap_along_axis(Mirror mirror, std::size_t length, std::size_t a, std::size_t b) {
    bool has_changed = false;
    for (std::size_t k = 0; k < unknowns_.size(); ++k) {
      const Shape& shape = unknowns_[k].shape;
      const auto axis = std::ranges::find(shape, length, &Axis::length);
      if (axis == shape.end() || size_of(shape) != unknowns_[k].node.size()) continue;
      const std::size_t stride = size_of(Shape(axis + 1, shape.end())), first = first_of(k);
      for (std::size_t i = 0; i < unknowns_[k].node.size(); ++i) {
        if (i / stride % length == a)
          std::swap(mirror.sources[first + i], mirror.sources[first + i + (b - a) * stride]);
      }
      has_changed = true;
    }
    if (has_changed) all.push_back(std::move(mirror));
  }

  // Every way to pair off single numbers, from unknown `next` on, such as the means and scales of two arrays.
  void add_swaps_of_numbers(const Mirror& mirror, std::size_t next) {
    if (all.size() >= most_candidates) return;
    if (next == unknowns_.size()) return all.push_back(mirror);
    const auto is_free = [&](std::size_t k) {
      return unknowns_[k].node.size() == 1 && mirror.sources[first_of(k)] == first_of(k);
    };
    for (std::size_t other = next + 1; other < unknowns_.size() && is_free(next); ++other) {
      if (is_free(other) && are_alike(next, other)) add_swaps_of_numbers(swapped(mirror, next, other), next + 1);
    }
    add_swaps_of_numbers(mirror, next + 1);
  }

  const std::vector<Unknown>& unknowns_;
  Points layout_;
};

// A small part has all its modes searched for.
bool suits(const Part& part) {
  constexpr std::size_t few_effects = 4, few_numbers = 30, most_numbers = 5000;
  const auto is_plain = [](const Unknown& u) {
    const Support support = u.prior.support();
    return u.prior.has_density() && support.kind == Support::Kind::real && !u.chain &&
           support.lower.is_all(u.node.range().low) && support.upper.is_all(u.node.range().high);
  };
  // The sum of two images is 0 wherever the first is.
  const auto may_rule_out = [](const Term& term) {
    if (term.kind != Term::Kind::observation) return term.kind == Term::Kind::event || has_thresholds(term.value);
    const Support support = term.dist.support();
    return !support.lower.known() || !support.upper.known();
  };
  std::size_t effects = 0;
  for (const Unknown& unknown : part.unknowns) effects += unknown.prior.known() ? 0 : unknown.node.size();
  return (effects > few_effects || part.size() > few_numbers) && part.size() <= most_numbers &&
         part.unknowns.size() <= most_unknowns && std::ranges::all_of(part.unknowns, is_plain) &&
         std::ranges::none_of(part.terms, may_rule_out);
}

// By a trial at one point. A wrong guess costs time, but the reduction is exact with any mirror.
std::optional<Mirror> only_mirror_of(const Part& part) {
  Expr top = 0.0, rest = 0.0;
  for (const Unknown& unknown : part.unknowns) {
    Expr& side = unknown.prior.known() ? top : rest;
    side = side + sum(unknown.prior.log_density(unknown.node));
  }
  for (const Term& term : part.terms) rest = rest + sum(term.log_density());
  Rng rng(key_of("mirror"));
  std::vector<Expr> values;
  for (const Unknown& unknown : part.unknowns) {
    std::vector<double> free(unknown.node.size());
    for (double& x : free) x = 2 * rng.uniform() - 1;
    values.push_back(constrain(unknown, Expr(std::move(free))).value);
  }
  const Expr point = concat(std::move(values));
  std::vector<Mirror> mirrors = Candidates(part).all;
  Points images{part.nodes(), mirrors.size() + 1, point->values};
  for (const Mirror& mirror : mirrors) append_row(images.values, mirror.of(point).values());
  const std::vector<double> heights = values_at(concat({top, rest}), images);
  const auto is_same = [&](std::size_t k) {
    return std::abs(heights[k] - heights[k % 2]) < 1e-11 * (1 + std::abs(heights[k % 2]));
  };
  Index found = consecutive(mirrors.size());
  std::erase_if(found, [&](std::size_t k) { return is_same(2 * k + 2) || !is_same(2 * k + 3); });
  return found.size() == 1 ? std::optional(std::move(mirrors[found[0]])) : std::nullopt;
}

Substitution laid_into(const Part& part, const Expr& all) {
  Substitution each;
  for (std::size_t first = 0; const Unknown& unknown : part.unknowns)
    each.set(unknown.node, slice(all, std::exchange(first, first + unknown.node.size()), unknown.node.size()));
  return each;
}

}  // namespace

Reduction with_mirror_image(const Part& part) {
  const std::optional<Mirror> mirror = suits(part) ? only_mirror_of(part) : std::nullopt;
  if (!mirror) return {};
  std::vector<Expr> nodes;
  Substitution renamed;
  for (const Unknown& unknown : part.unknowns) {
    const Expr& node = unknown.node;
    renamed.set(node,
                nodes.emplace_back(Expr::unknown(combine(node.key(), key_of("mirror")), node.size(), node.range())));
  }
  Reduction reduction{part.rewritten(std::cref(renamed))};
  for (std::size_t k = 0; k < nodes.size(); ++k) reduction.rest.unknowns[k].node = nodes[k];
  const Substitution reflected = laid_into(part, mirror->of(concat(nodes)));
  const Expr height = part.log_prior() + part.log_likelihood(), gain = reflected(height) - renamed(height);
  const Expr odds = select(less(-infinity, gain), gain, -infinity);
  reduction.rest.terms.push_back(term_about(part.unknowns[0], Term::Kind::prior_factor, softplus(odds) - std::log(2)));

  const Unknown coin{.node = Expr::unknown(combine(part.key(), key_of("is reflected")), 1, {0, 1, true}),
                     .prior = make_choice({0, 1}, concat({0.0, odds})),
                     .name = part.unknowns[0].name,
                     .span = part.unknowns[0].span,
                     .role = Unknown::Role::internal};
  reduction.conditionals.push_back(coin);
  for (const Unknown& unknown : part.unknowns)
    reduction.definitions.emplace_back(unknown.node, select(coin.node, reflected(unknown.node), renamed(unknown.node)));
  reduction.working.emplace_back([names = part.names()] {
    return std::vector{fmt::format("the data cannot tell {} from a mirror image, so the two are summed", names)};
  });
  return reduction;
}

}  // namespace bmod
