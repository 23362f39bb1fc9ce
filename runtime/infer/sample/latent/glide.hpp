// Where the stand-in is poor, the noise holds the scales to a small part of their posterior, and jumps seldom land in
// it. Heights at a few fixed scales tell where that part lies, and a glide goes to its far side.
#pragma once

#include "runtime/infer/sample/latent/walkers.hpp"

namespace bmod::latent {

class Glide {
 public:
  explicit Glide(const Ellipse& posterior);

  void look(Walkers& walkers);  // whenever the noise has moved
  void note(const Walkers& walkers);
  void fit();  // to all that has been noted

  bool is_fitted() const { return joint_.has_value(); }
  Cell try_move(Walkers& walkers, Rng& rng) const;  // gives the log of the Metropolis ratio

 private:
  std::vector<double> joined(const Walkers& walkers, std::size_t lane) const;

  std::vector<std::vector<double>> posts_;  // the fixed scales, in all lanes
  std::vector<Cell> rises_;                 // from the first of those to each other
  std::vector<double> noted_;
  std::optional<Ellipse> joint_;  // of the rises and then the scales
};

}  // namespace bmod::latent
