// Unknowns whose distributions are known in closed form given earlier ones, and what algebra can do with them.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/model/model.hpp"

namespace bmod {

// A function whose mean is wanted, and the closed forms that it still depends on, parents first.
struct Integrand {
  Expr f;
  std::vector<Unknown> over;

  std::vector<Expr> roots() const;  // f, and the parameters of the closed forms
};

class ClosedForms {
 public:
  ClosedForms() = default;
  // Parents first. Normal unknowns are rewritten as location + scale * noise, so that their sums are seen to be Normal.
  // Those of tiny shapes are kept in logs, if something in `asked` would lose its digits otherwise.
  explicit ClosedForms(std::span<const Unknown> unknowns, std::span<const Expr> asked = {});

  // Every other function here takes expressions that have been through this one.
  Expr standardised(const Expr& e) const;

  // Those that the roots depend on, parents first.
  std::vector<Unknown> needed_by(std::span<const Expr> roots) const;

  // A formula may give a mean by symmetry where there is none, as for x / y. This is f with what the formulas average
  // away held at a fixed value, so that it has a mean only if f has. It is empty if the tails leave no doubt.
  // Other unknowns count as light, unless they are among `unknowns`, which then holds the closed forms too.
  Expr with_tails_exposed(const Expr& f, std::span<const Unknown> unknowns = {}) const;

  // Integrates out all that a formula can: future observations alone, or any sum of terms, or also products and
  // extremes of independent terms.
  enum class Formulas : std::uint8_t { of_futures, of_sums, of_products };
  Integrand integrate(const Expr& f, Formulas formulas = Formulas::of_sums) const;

  // The distribution of each element by itself, if it has a closed form with known parameters.
  std::optional<Dist> marginals(const Expr& e) const;
  // Likewise for all elements together.
  std::optional<Dist> joint(const Expr& e) const;

  // Integrates parents out of a distribution of single members, for as long as a rule applies and `fixed` is free of
  // them.
  Dist compounded(Dist dist, std::span<const Expr> fixed = {}) const;

 private:
  std::vector<std::size_t> mentioned_in(std::span<const Expr> roots) const;
  std::vector<std::size_t> ancestry(std::span<const Expr> roots) const;
  std::vector<const Unknown*> childless(const Expr& f) const;
  std::optional<Dist> find_marginals(const Expr& e) const;

  std::vector<Unknown> unknowns_;
  std::vector<std::vector<std::size_t>> parents_;
  std::unordered_map<Key, std::size_t> positions_;
  Substitution standardise_;
  bool has_logs_ = false;
  // Showing an unknown asks for its family, mean, variance and quantiles in turn.
  mutable std::optional<Key> last_asked_;
  mutable std::optional<Dist> last_marginals_;
};

bool is_noise(const Unknown& unknown);  // Normal(0, 1)
Unknown make_noise(const Unknown& origin, std::size_t size);

// The same mean over fewer numbers: without unused members, with Normal noise that enters through one sum as one
// number, and with a predictive distribution in place of a parent and its only child.
Integrand condensed(Integrand integrand);

}  // namespace bmod
