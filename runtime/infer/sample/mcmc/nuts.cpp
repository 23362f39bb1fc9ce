#include "runtime/infer/sample/mcmc/nuts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/infer/sample/mcmc/vectors.hpp"

namespace bmod::mcmc {

Nuts::Nuts(std::size_t dimension)
    : leapfrog_(dimension), growing_edge_(dimension), other_edge_(dimension), new_pick_(dimension) {}

void Nuts::begin(const Phase& state, const Tuning& tuning, Rng& rng) {
  tuning_ = tuning;
  outcome_ = {.step = tuning.step};
  first_energy_ = state.energy;
  leaves_ = 0;
  growing_edge_ = other_edge_ = state;
  tree_.first = tree_.last = tree_.sum = state.momentum;
  tree_weight_ = 1;
  begin_doubling(rng);
}

void Nuts::begin_doubling(Rng& rng) {
  if (rng.bits() >> 63) {
    forward_ = !forward_;
    std::swap(growing_edge_, other_edge_);
    std::swap(tree_.first, tree_.last);
  }
  if (subtrees_.size() <= outcome_.depth) subtrees_.resize(outcome_.depth + 1);
  new_leaves_ = 0;
  new_weight_ = 0;
  begin_leaf();
}

void Nuts::begin_leaf() {
  ++leaves_;
  leapfrog_.begin(growing_edge_, forward_ ? tuning_.step : -tuning_.step, tuning_.may_divide);
}

bool Nuts::advance(Phase& state, Rng& rng) {
  ++outcome_.gradients;
  const Leapfrog::Status status = leapfrog_.advance();
  if (status == Leapfrog::Status::pending) return false;
  outcome_.diverged = status == Leapfrog::Status::divergent;
  if (status != Leapfrog::Status::arrived || !add_leaf(rng)) return finish();
  if (new_leaves_ < 1U << outcome_.depth) {
    begin_leaf();
    return false;
  }
  if (!end_doubling(state, rng) || outcome_.depth == tuning_.most_depth) return finish();
  begin_doubling(rng);
  return false;
}

// Merges `later` into `earlier`. False at a U-turn: of the union, or of either with one point across the seam.
bool Nuts::join(Stretch& earlier, Stretch& later) {
  const auto is_open = [](const auto& sum, const auto& from, const auto& to) {
    return sum.dot(view(from)) > 0 && sum.dot(view(to)) > 0;
  };
  if (!is_open(view(earlier.sum) + view(later.first), earlier.first, later.first)) return false;
  if (!is_open(view(later.sum) + view(earlier.last), earlier.last, later.last)) return false;
  view(earlier.sum) += view(later.sum);
  std::swap(earlier.last, later.last);
  return is_open(view(earlier.sum), earlier.first, earlier.last);
}

// False if the new half turns back on itself.
bool Nuts::add_leaf(Rng& rng) {
  constexpr double largest_log_weight = 600;
  std::swap(growing_edge_, leapfrog_.end());
  const double weight = std::exp(std::min(first_energy_ - growing_edge_.energy, largest_log_weight));
  if (!leapfrog_.was_divided()) outcome_.acceptance += std::min(weight, 1.0);

  auto top = static_cast<std::size_t>(std::popcount(new_leaves_));
  subtrees_[top].first = subtrees_[top].last = subtrees_[top].sum = growing_edge_.momentum;
  for (int merges = std::countr_one(new_leaves_++); merges > 0; --merges, --top) {
    if (!join(subtrees_[top - 1], subtrees_[top])) return false;
  }
  new_weight_ += weight;
  if (new_leaves_ == 1 || rng.uniform() * new_weight_ < weight) new_pick_ = growing_edge_;
  return true;
}

// The new half is favoured, which moves the chain further. False if the whole trajectory turns back.
bool Nuts::end_doubling(Phase& state, Rng& rng) {
  ++outcome_.depth;
  if (new_weight_ >= tree_weight_ || rng.uniform() * tree_weight_ < new_weight_) {
    std::swap(state, new_pick_);
    outcome_.moved = true;
  }
  tree_weight_ += new_weight_;
  return join(tree_, subtrees_.front());
}

bool Nuts::finish() {
  outcome_.acceptance /= leaves_;
  return true;
}

}  // namespace bmod::mcmc
