#include "runtime/infer/reduce/enumeration/pointwise.hpp"

#include <algorithm>
#include <mutex>

#include "lang/graph/math.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::enumeration {
namespace {

constexpr int most_doublings = 15;
constexpr double negligible = 1e-18;

class PointwiseMeans : public Custom {
 public:
  PointwiseMeans(Network network, std::vector<Expr> inputs, Key key)
      : network_(std::move(network)), inputs_(std::move(inputs)), key_(key) {}

  Key key() const override { return key_; }

  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    const std::scoped_lock lock(mutex_);
    std::vector<double> point;
    for (const std::span<const double> arg : args) point.insert(point.end(), arg.begin(), arg.end());
    std::ranges::fill(result, not_a_number);
    for (std::size_t doublings = 0; Program* program = program_for(doublings); ++doublings) {
      const std::vector<double> found = program->evaluate(point, 1);
      const auto edges = std::span(found).subspan(result.size());
      if (std::ranges::all_of(edges, [](double chance) { return chance <= negligible; })) {
        std::copy_n(found.begin(), result.size(), result.begin());
        return;
      }
    }
  }

 private:
  Program* program_for(std::size_t doublings) const {
    if (doublings == programs_.size() && !is_exhausted_) {
      const Claim<Solution> claim = solve_truncated(network_, static_cast<int>(doublings));
      if (const auto* solution = std::get_if<Solution>(&claim)) programs_.emplace_back(inputs_, solution->means);
      is_exhausted_ = doublings == most_doublings || std::holds_alternative<Refusal>(claim);
    }
    return doublings < programs_.size() ? &programs_[doublings] : nullptr;
  }

  Network network_;
  std::vector<Expr> inputs_;
  Key key_;
  mutable std::mutex mutex_;
  mutable std::vector<Program> programs_;
  mutable bool is_exhausted_ = false;
};

}  // namespace

Claim<std::vector<Expr>> means_point_by_point(const Network& network) {
  // With a second count the tables soon pass their limit, and most points would have no answer.
  constexpr int needed_doublings = 5;
  const Claim<Solution> trial = solve_truncated(network, needed_doublings);
  if (const auto* refusal = std::get_if<Refusal>(&trial)) return *refusal;
  const Expr all = concat(std::get<Solution>(trial).means);
  const std::vector<Expr> inputs = unknowns_in(all);
  const std::size_t size = concat(network.wanted).size();
  const Expr together =
      inputs.empty() ? all : call(std::make_shared<PointwiseMeans>(network, inputs, all.key()), inputs, size);
  std::vector<Expr> means;
  for (std::size_t first = 0; const Expr& wanted : network.wanted) {
    means.push_back(slice(together, first, wanted.size()));
    first += wanted.size();
  }
  return means;
}

}  // namespace bmod::enumeration
