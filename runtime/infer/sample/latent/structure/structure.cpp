#include "runtime/infer/sample/latent/structure/structure.hpp"

#include <algorithm>
#include <map>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/latent/structure/pieces.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/model/chain.hpp"
#include "stdlib/distributions/built/autoregression.hpp"
#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/spatial/flows.hpp"

namespace bmod::latent {
namespace {

// A coefficient with a heavy-tailed prior may be an effect too: its prior is then one more curved row.
bool may_be_effect(const Unknown& unknown) {
  const Traits traits = unknown.prior.traits();
  if (traits.is_gaussian) return !traits.on_log_scale;
  if (unknown.prior.family->squares(unknown.prior, unknown.node)) return true;
  return spans_real_line(unknown) && (traits.is_flat || (!traits.location.empty() && unknown.prior.known()));
}

// Each Gaussian chain becomes one unknown, whose prior mentions itself.
Part with_whole_chains(const Part& part, Structure& structure) {
  Part whole{.terms = part.terms};
  Substitution joined;
  for (std::span<const Unknown> left = part.unknowns; !left.empty();) {
    const std::optional<WholeChain> chain = left[0].prior.traits().is_gaussian ? chain_at_start(left) : std::nullopt;
    const std::size_t waves = chain ? chain->waves.size() : 1;
    const Expr node = whole.unknowns.emplace_back(chain ? chain->whole : left[0]).node;
    whole.unknowns.back().chain.reset();
    for (std::size_t k = 0, first = 0; chain && k < waves; first += left[k++].node.size())
      joined.set(left[k].node, slice(node, first, left[k].node.size()));
    structure.series_steps += chain ? waves : 0;
    if (Dist& prior = whole.unknowns.back().prior; is_autoregression(prior)) {
      structure.series_steps += prior.width;
      prior = steps_given(prior, node);
    }
    left = left.subspan(waves);
  }
  structure.changes.push_back(joined);
  return joined.empty() ? whole : whole.rewritten(std::cref(joined));
}

// Such scales may have many modes, which call for a thorough search.
bool may_have_many_modes(const Term& term) {
  const auto is_rough = [](const Expr& node) {
    constexpr std::array ops{Op::sin, Op::cos, Op::tan, Op::modulo, Op::floor, Op::ceil, Op::round, Op::sign};
    return node->kind == Kind::pick ||
           (node->kind == Kind::map && (std::ranges::count(ops, node->op) > 0 || is_comparison(node->op)));
  };
  const auto is_unknown = [](const Dist& part) { return !part.known(); };
  const bool is_mixed =
      term.dist.parts.size() > 1 && (!term.value.known() || std::ranges::count_if(term.dist.parts, is_unknown) > 1);
  return is_mixed || std::ranges::any_of(topological(term.expressions()), is_rough);
}

class StructureFinder {
 public:
  StructureFinder(const Part& part, const UnknownSet* chosen)
      : part_(with_whole_chains(part, found_)), needs_proper_scales_(chosen == nullptr) {
    const UnknownSet declared(part.nodes());
    const auto is_allowed = [&](const Expr& node) {
      return chosen == nullptr || chosen->contains(node) || !declared.contains(node);
    };
    std::map<std::string, std::size_t> by_name;
    for (const Unknown& unknown : part_.unknowns) {
      densities_.push_back(term_about(unknown, Term::Kind::observation, unknown.node));
      if (!may_be_effect(unknown) || !is_allowed(unknown.node)) continue;
      const auto [place, is_new] = by_name.try_emplace(unknown.name.substr(0, unknown.name.find('[')), groups_.size());
      Group& group = is_new ? groups_.emplace_back() : groups_[place->second];
      group.nodes.push_back(unknown.node);
      group.size += unknown.node.size();
    }
    densities_.insert(densities_.end(), part_.terms.begin(), part_.terms.end());
  }

  Claim<Structure> find(const Sizes& sizes) && {
    if (!choose_effects(sizes.least_effects, sizes.most_scales)) return Refusal{};
    const UnknownSet chosen(effects_);
    const auto is_factor = [](const Term& term) { return term.kind != Term::Kind::observation; };
    bool is_layered = reader_->has_unknown_coefficients || std::ranges::any_of(part_.terms, is_factor);
    for (const Unknown& unknown : part_.unknowns) {
      if (chosen.contains(unknown.node)) {
        is_layered = is_layered || !unknown.prior.known();
      } else {
        found_.scale_priors.unknowns.push_back(unknown);
      }
    }
    if (!is_layered && part_.size() - found_.scale_priors.size() < sizes.least_plain_effects) return Refusal{};
    for (const Unknown& scale : found_.scale_priors.unknowns) {
      if (needs_proper_scales_ && scale.prior.is_improper())
        return Refusal{fmt::format("`{}` has an improper prior", scale.name), scale.span};
    }
    const auto rough = std::ranges::find_if(densities_, may_have_many_modes);
    if (rough != densities_.end()) return Refusal{"a wave, a step or a mixture may make many modes", rough->span};

    found_.quadratics = std::move(reader_->quadratics);
    found_.curves = reader_->curved();
    reader_->list_rows(found_);
    found_.log_density = part_.log_prior() + part_.log_likelihood();
    found_.values = concat(part_.nodes());
    take_flows_of_fields();
    sum_effects();
    join_unknowns();
    return std::move(found_);
  }

 private:
  struct Group {
    std::vector<Expr> nodes;
    std::size_t size = 0;
  };

  // Keeps the groups as the effects if every density allows it.
  bool try_effects(std::span<const Group> groups) {
    poll_interrupt();
    std::vector<Expr> nodes;
    Index labels;
    for (std::uint32_t g = 0; g < groups.size(); ++g) {
      nodes.insert(nodes.end(), groups[g].nodes.begin(), groups[g].nodes.end());
      labels.resize(nodes.size(), g);
    }
    PieceReader reader(nodes);
    const auto failed = std::ranges::find_if_not(densities_, [&](const Term& term) { return reader.read(term); });
    if (failed != densities_.end()) return false;
    effects_ = std::move(nodes);
    labels_ = std::move(labels);
    reader_ = std::move(reader);
    return true;
  }

  // Of the factors of a product only one can be an effect, and the largest leaves the fewest scales.
  bool choose_effects(std::size_t least_effects, std::size_t most_scales) {
    constexpr std::size_t most_tried_singly = 64;
    std::size_t scales = 0, effects = 0;
    for (const Unknown& unknown : part_.unknowns) scales += free_size(unknown);
    for (const Group& group : groups_) scales -= group.size, effects += group.size;
    if (effects < least_effects || scales > most_scales) return false;
    if (try_effects(groups_)) return true;
    if (groups_.size() > most_tried_singly) return false;
    std::ranges::stable_sort(groups_, std::greater(), &Group::size);
    std::vector<Group> kept;
    for (const Group& group : groups_) {
      kept.push_back(group);
      if (try_effects(kept)) continue;
      kept.pop_back();
      scales += group.size;
      effects -= group.size;
      if (effects < least_effects || scales > most_scales) return false;
    }
    return true;
  }

  void rewrite(const Substitution& change) {
    found_.changes.push_back(change);
    for (Expr* e : {&found_.log_density, &found_.free_of_effects, &found_.values}) *e = change(*e);
    for (TermRows& rows : found_.rows) rows = {change(rows.log_densities), change(rows.through)};
    for (Quadratic& piece : found_.quadratics) piece = {change(piece.left), change(piece.right), change(piece.weight)};
    for (Curved& piece : found_.curves) piece = {change(piece.predictor), change(piece.slope), change(piece.curvature)};
  }

  void add_jacobian(const Expr& log_jacobian) {
    for (Expr* e : {&found_.log_density, &found_.free_of_effects}) *e = *e + log_jacobian;
  }

  void take_flows_of_fields() {
    for (const Unknown& unknown : part_.unknowns) {
      const std::optional<Flows> flows = flows_of(unknown.prior, unknown.node);
      const auto effect = flows ? std::ranges::find(effects_, unknown.node.key(), &Expr::key) : effects_.end();
      if (effect == effects_.end()) continue;
      rewrite(flows->in_flows);
      add_jacobian(flows->log_jacobian);
      *effect = flows->unknown;
      found_.fields.insert(found_.fields.end(), flows->fields.begin(), flows->fields.end());
    }
  }

  void sum_effects() {
    while (const std::optional<RunningSums> change = running_sums({&found_.log_density, 1}, effects_)) {
      rewrite(change->in_sums);
      add_jacobian(change->log_jacobian);
      found_.series_steps += change->sums.size();
      effects_.push_back(change->sums);
      labels_.push_back(labels_[change->replaced.front()]);
      for (const std::size_t k : change->replaced) {
        effects_.erase(effects_.begin() + k);
        labels_.erase(labels_.begin() + k);
      }
    }
  }

  void join_unknowns() {
    for (std::size_t k = 0; k < effects_.size(); ++k)
      found_.groups.insert(found_.groups.end(), effects_[k].size(), labels_[k]);
    found_.effects = Expr::unknown(combine(part_.key(), key_of("effects")), found_.groups.size());
    const Unconstrained space(found_.scale_priors);
    found_.scales = space.free;
    Substitution joined;
    for (std::size_t k = 0; k < space.values.size(); ++k)
      joined.set(found_.scale_priors.unknowns[k].node, space.values[k]);
    for (std::size_t k = 0, first = 0; k < effects_.size(); first += effects_[k++].size())
      joined.set(effects_[k], slice(found_.effects, first, effects_[k].size()));
    rewrite(joined);
    found_.log_jacobian_of_scales = space.log_jacobian;
    add_jacobian(space.log_jacobian);
  }

  Structure found_;
  Part part_;
  bool needs_proper_scales_;
  std::vector<Term> densities_;  // the priors and the terms
  std::vector<Group> groups_;    // of the unknowns that may be effects, by name
  std::vector<Expr> effects_;
  Index labels_;  // the group of each
  std::optional<PieceReader> reader_;
};

}  // namespace

Expr Structure::in_effects(Expr e) const {
  // Copies, so that what each remembers is let go.
  for (const Substitution& change : changes) e = Substitution(change)(e);
  return e;
}

Diagnostic lost_to_rounding(const Part& part) {
  return {fmt::format("rounding hides some combination of {}", part.names()),
          "centre and scale the predictors, or firm up the priors", part.unknowns.back().span};
}

Claim<Structure> find_structure(const Part& part, const Sizes& sizes, const UnknownSet* chosen) {
  const auto is_smooth = [](const Unknown& unknown) {
    return unknown.prior.traits().is_gaussian ||
           (unknown.prior.has_density() && unknown.prior.support().is_continuous());
  };
  if (part.size() < sizes.least_effects || !std::ranges::all_of(part.unknowns, is_smooth)) return Refusal{};
  return StructureFinder(part, chosen).find(sizes);
}

}  // namespace bmod::latent
