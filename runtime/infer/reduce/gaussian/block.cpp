#include "runtime/infer/reduce/gaussian/block.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/gaussian/system.hpp"
#include "runtime/infer/reduce/gaussian/working.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod::conjugate {
namespace {

// Operations for one evaluation of the marginal. Quadrature needs a few thousand of them, and a sampler many more.
double most_cost(const System& system, std::size_t unknowns_left) {
  return (unknowns_left <= most_quadrature_dimensions ? 5e6 : 3e5) + 10 * system.plain_cost;
}

// A value in the support that is unlikely to make a coefficient vanish.
Expr ordinary_value(const Unknown& unknown) {
  const Support support = unknown.prior.support();
  if (support.kind == Support::Kind::covariance || support.kind == Support::Kind::correlation) {
    return tile(diagonal_matrix(broadcast(1.0, side_of(unknown.prior.width))), unknown.prior.count);
  }
  const Range range = unknown.node.range();
  const double inside = std::isfinite(range.high - range.low) ? std::lerp(range.low, range.high, 0.618)
                        : std::isfinite(range.low)            ? range.low + 0.618
                                                              : std::min(range.high - 0.618, 0.618);
  return broadcast(range.whole ? std::round(inside) : inside, unknown.node.size());
}

class Collapse {
 public:
  Collapse(Ledger& ledger, Block block) : ledger_(ledger), block_(std::move(block)) {
    for (std::size_t k = 0; k < ledger.unknown_count(); ++k) {
      const Unknown& unknown = ledger.unknown(k);
      if (std::ranges::binary_search(block_.unknowns, k)) {
        size_ += nodes_.emplace_back(unknown.node).size();
        has_flat_prior_ = has_flat_prior_ || !unknown.prior.is_normalised();
      } else if (ledger.is_left(k)) {
        others_.push_back(unknown.node);
        others_size_ += unknown.node.size();
        typical_.set(unknown.node, ordinary_value(unknown));
      }
    }
  }

  void run(std::size_t threads) {
    if (block_.residuals.empty()) return refuse("nothing bounds the flat prior");
    const std::optional<System> system = build_system(block_.residuals, *block_.reader, nodes_, others_, threads);
    if (!system) return refuse("a spread is 0, a covariance is singular, or some row is not linear after all");
    Unknown noise = make_noise(first(), size_);
    noise.role = Unknown::Role::internal;
    const auto solved = [&](const System& rows) {
      return solve(rows, noise.node, most_cost(rows, others_size_), has_flat_prior_ ? &typical_ : nullptr);
    };
    auto outcome = solved(*system);
    // Decoupling takes seconds, which only an answer by quadrature repays.
    if (const Failure* failure = std::get_if<Failure>(&outcome);
        failure && *failure == Failure::too_costly && others_size_ <= most_quadrature_dimensions) {
      if (const auto decoupled = build_system(block_.residuals, *block_.reader, nodes_, others_, threads, true))
        outcome = solved(*decoupled);
    }
    if (const Failure* failure = std::get_if<Failure>(&outcome)) {
      return refuse(*failure == Failure::improper
                        ? "the data leave a direction free that the flat prior does not bound"
                        : fmt::format("the algebra for {} numbers would cost more than sampling them", size_));
    }
    const auto& solution = std::get<Solution>(outcome);
    if (solution.log_marginal.known() && !std::isfinite(solution.log_marginal.value()))
      return refuse("the numbers overflow");
    record(solution, noise);
  }

 private:
  const Unknown& first() const { return ledger_.unknown(block_.unknowns[0]); }

  void refuse(std::string_view reason) {
    const std::string names = ledger_.names_of(block_.unknowns);
    ledger_.refuse(block_.unknowns[0],
                   {fmt::format("every mean is linear in {}, but {}", names, reason), first().span});
  }

  void record(const Solution& solution, const Unknown& noise) {
    BlockWorking derivation{.names = ledger_.names_of(block_.unknowns),
                            .given = ledger_.names_in({&solution.values, 1}),
                            .values = solution.values,
                            .noise = noise.node};
    for (const std::size_t id : block_.uses) {
      if (!std::ranges::binary_search(block_.unknowns, id)) derivation.likelihoods.push_back(ledger_.use(id));
    }
    ledger_.retire(block_.uses);
    std::size_t column = 0;
    for (const std::size_t k : block_.unknowns) {
      const Unknown& unknown = derivation.unknowns.emplace_back(ledger_.unknown(k));
      ledger_.define(k, slice(solution.values, column, unknown.node.size()));
      column += unknown.node.size();
    }
    ledger_.add_noise(noise);
    ledger_.add_marginal(solution.log_marginal, first());
    ledger_.explain(std::move(derivation));
  }

  Ledger& ledger_;
  Block block_;
  std::size_t size_ = 0, others_size_ = 0;
  bool has_flat_prior_ = false;
  std::vector<Expr> nodes_, others_;
  Substitution typical_;
};

}  // namespace

void collapse_gaussian_block(Ledger& ledger, std::size_t threads) {
  if (std::optional<Block> block = find_block(ledger)) Collapse(ledger, std::move(*block)).run(threads);
}

}  // namespace bmod::conjugate
