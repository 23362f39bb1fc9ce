#include "runtime/infer/reduce/unmixing.hpp"

#include <algorithm>
#include <numeric>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/built/point_mass.hpp"

namespace bmod {
namespace {

struct Alternatives {
  std::vector<Dist> parts;
  Expr chances;  // a row for each member, or one for all
};

bool is_one_point(const Dist& dist) {
  const Support support = dist.support();
  return support.lower.key() == support.upper.key();
}

std::optional<Alternatives> alternatives_of(const Dist& prior, Unmix which) {
  if (prior.parts.empty() || prior.width != 1 || prior.count == 0) return std::nullopt;
  Alternatives found;
  if (prior.is(FamilyId::mixture)) {
    found = {prior.parts, prior.args[0].value};
  } else if (std::ranges::count(prior.parameter_names(), "p_zero") > 0) {
    const Expr zero = prior.parameter("p_zero");
    found = {{make_point_mass(0.0), prior.parts[0]}, transpose(concat({zero, 1 - zero}), 2, zero.size())};
  } else {
    return std::nullopt;
  }
  const auto is_plain = [](const Dist& part) {
    return is_one_point(part) ||
           (part.has_density() && part.is_normalised() && part.support().kind != Support::Kind::other);
  };
  const auto is_normal = [](const Dist& part) { return part.is(FamilyId::normal); };
  const bool is_wanted = prior.support().kind == Support::Kind::other ||
                         (which == Unmix::normals_too && std::ranges::all_of(found.parts, is_normal));
  return is_wanted && std::ranges::all_of(found.parts, is_plain) ? std::optional(found) : std::nullopt;
}

// Adds the label and the parts to `unknowns`, and gives the value that they make.
Expr add_unmixed(const Unknown& unknown, const Alternatives& alternatives, std::vector<Unknown>& unknowns) {
  const std::size_t n = unknown.node.size(), count = alternatives.parts.size();
  const auto add = [&](Key key, const Dist& prior) {
    Unknown& added = unknowns.emplace_back(unknown);
    Range range = prior.support().range();
    range.whole = range.whole || prior.is(FamilyId::choice);
    added.node = Expr::unknown(combine(unknown.node.key(), key), n, range);
    added.prior = prior;
    added.chain.reset();
    return added.node;
  };
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  const Expr label = add(key_of("label"), make_choice(numbers, log(alternatives.chances), n));
  unknowns.back().role = Unknown::Role::internal;
  Expr value;
  for (std::size_t k = 0; k < count; ++k) {
    const Dist part = with_count(alternatives.parts[k], n);
    const Expr own = is_one_point(part) ? part.support().lower : add(k, part);
    value = k == 0 ? own : select(equal(label, numbers[k]), own, value);
  }
  return broadcast(value, n);
}

}  // namespace

Reduction unmix_priors(const Part& part, Unmix which) {
  const auto is_mixed = [&](const Unknown& unknown) { return alternatives_of(unknown.prior, which).has_value(); };
  if (std::ranges::none_of(part.unknowns, is_mixed)) return {};
  Reduction reduction;
  Substitution unmixed;
  for (Unknown unknown : part.unknowns) {
    unknown.prior = unknown.prior.rewritten(std::cref(unmixed));
    const std::optional<Alternatives> alternatives = alternatives_of(unknown.prior, which);
    if (!alternatives) {
      reduction.rest.unknowns.push_back(std::move(unknown));
      continue;
    }
    reduction.definitions.emplace_back(unknown.node, add_unmixed(unknown, *alternatives, reduction.rest.unknowns));
    unmixed.set(unknown.node, reduction.definitions.back().second);
    reduction.working.emplace_back([name = unknown.name] {
      return std::vector{
          fmt::format("`{}` is written as a choice of one part of its prior, and a value from that", name)};
    });
  }
  for (const Term& term : part.terms) reduction.rest.terms.push_back(term.rewritten(std::cref(unmixed)));
  return reduction;
}

bool has_unmixed_priors(const Part& part) {
  return std::ranges::any_of(part.unknowns, [](const Unknown& unknown) {
    return unknown.role == Unknown::Role::internal && unknown.prior.is(FamilyId::choice);
  });
}

}  // namespace bmod
