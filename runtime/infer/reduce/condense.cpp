#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/predictive.hpp"

namespace bmod {
namespace {

void rewrite(Integrand& integrand, const std::function<Expr(const Expr&)>& change) {
  integrand.f = change(integrand.f);
  for (Unknown& unknown : integrand.over) unknown.prior = unknown.prior.rewritten(change);
}

Expr narrowed(const Expr& e) { return e.known() ? e : narrow(e, consecutive(e.size())); }

void drop_unused_members(Integrand& integrand, std::size_t k) {
  const Unknown whole = integrand.over[k];
  const std::size_t width = whole.prior.width;
  const Index used = elements_used(integrand.roots(), whole.node);
  Index members, positions(whole.node.size());
  for (const std::uint32_t element : used) {
    if (members.empty() || members.back() != element / width) members.push_back(element / width);
    positions[element] = (members.size() - 1) * width + element % width;
  }
  if (members.empty()) {
    integrand.over.erase(integrand.over.begin() + static_cast<std::ptrdiff_t>(k));
    return;
  }
  Dist prior = whole.prior.take(members);
  if (const auto single = used.size() == 1 && width > 1 ? whole.prior.marginals(used) : std::nullopt) {
    prior = *single;
    positions[used[0]] = 0;
  }
  if (prior.size() == whole.node.size()) return;

  Unknown& kept = integrand.over[k];
  const Expr used_elements(std::vector<double>(used.begin(), used.end()));
  kept.node = Expr::unknown(combine(whole.node.key(), used_elements.key()), prior.size(), whole.node.range());
  kept.prior = prior.rewritten(narrowed);
  kept.shape = prior.size() == 1 ? Shape() : Shape{Axis(prior.size())};
  const Substitution fewer(whole.node, gather(kept.node, positions));
  rewrite(integrand, [&](const Expr& e) { return narrowed(fewer(e)); });
}

// Where noise enters only through one affine number, that number is Normal, and one noise will do.
void merge_noises(Integrand& integrand) {
  std::vector<Expr> noises;
  std::size_t size = 0;
  for (const Unknown& unknown : integrand.over) {
    if (!is_noise(unknown)) continue;
    noises.push_back(unknown.node);
    size += unknown.node.size();
  }
  if (size < 2) return;
  const std::vector<Expr> roots = integrand.roots();
  const UnknownSet noise_set(noises);
  const KeySet dependent = dependent_nodes(roots, noise_set);
  AffineReader reader(noises);
  std::vector<Expr> sums;
  topological(roots, [&](const Expr& node) {
    if (!dependent.contains(node.key()) || sums.size() > 1) return false;
    const bool is_spread = node->kind == Kind::gather && node.arg(0).size() == 1;
    const auto has_one_noisy_number = [&] {
      return std::ranges::all_of(node->args,
                                 [&](const Expr& arg) { return arg.size() == 1 || !dependent.contains(arg.key()); });
    };
    if (is_spread || (node.size() > 1 && !node->args.empty() && has_one_noisy_number()) || !reader.read(node))
      return true;
    sums.push_back(node);
    return false;
  });
  if (sums.size() != 1 || sums[0].size() != 1) return;

  const Affine form = *reader.read(sums[0]);
  Unknown merged = make_noise(*std::ranges::find_if(integrand.over, is_noise), 1);
  merged.node = Expr::unknown(combine(sums[0].key(), key_of("noise")), 1);
  const Substitution one(sums[0], form.offset + sqrt(sum(square(form.coefficients))) * merged.node);
  std::erase_if(integrand.over, is_noise);
  integrand.over.insert(integrand.over.begin(), std::move(merged));
  rewrite(integrand, std::cref(one));
}

void absorb_into_child(Integrand& integrand, std::size_t k) {
  const Unknown& parent = integrand.over[k];
  if (depends_on(integrand.f, parent.node)) return;
  const auto is_child = [&](const Unknown& unknown) { return has_parent_among(unknown, UnknownSet(parent.node)); };
  const auto child = std::ranges::find_if(integrand.over, is_child);
  if (std::ranges::count_if(integrand.over, is_child) != 1 || child->prior.count != 1) return;
  const std::optional<Dist> wider = predictive(child->prior, parent);
  if (!wider) return;
  child->prior = *wider;
  integrand.over.erase(integrand.over.begin() + static_cast<std::ptrdiff_t>(k));
}

}  // namespace

Integrand condensed(Integrand integrand) {
  constexpr std::size_t most_unknowns = 16;  // each costs a pass over the graph
  if (integrand.over.empty()) return integrand;
  rewrite(integrand, narrowed);
  for (std::size_t k = integrand.over.size(); k-- > 0 && integrand.over.size() <= most_unknowns;) {
    drop_unused_members(integrand, k);
  }
  merge_noises(integrand);
  for (std::size_t k = integrand.over.size(); k-- > 0 && integrand.over.size() <= most_unknowns;) {
    absorb_into_child(integrand, k);
  }
  return integrand;
}

}  // namespace bmod
