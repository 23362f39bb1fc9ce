// Draws that several families share.
#pragma once

#include <span>
#include <vector>

#include "stdlib/random.hpp"

namespace bmod {

// These stay in logs, since Gamma draws of tiny shapes underflow to 0.
double draw_beta_logit(Rng& rng, double alpha, double beta);
double draw_beta(Rng& rng, double alpha, double beta);
void draw_dirichlet(Rng& rng, std::span<const double> alpha, std::span<double> out);

std::size_t draw_position(Rng& rng, std::span<const double> chances);  // which need not sum to 1
void draw_multinomial(Rng& rng, double n, std::span<const double> chances, std::span<double> out);

// Unlike std::shuffle, it gives the same order with every standard library.
template <typename Item>
void shuffle(Rng& rng, std::vector<Item>& items) {
  for (std::size_t k = items.size(); k > 1; --k) std::swap(items[k - 1], items[rng.below(k)]);
}

}  // namespace bmod
