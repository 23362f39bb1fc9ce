// Independent proposals for the scales.
#pragma once

#include "runtime/infer/sample/proposal.hpp"

namespace bmod::latent {

// Mostly a Student t in coordinates that are bent until they have no skew, since the log of a scale that may be near 0
// has one long tail. The rest is far wider, and covers summits that the draws may have left.
class ScaleProposal {
 public:
  ScaleProposal(const std::vector<Ellipse>& summits, double far_share);
  static std::optional<ScaleProposal> fit(std::span<const double> rows, const std::vector<Ellipse>& summits,
                                          double far_share);

  struct Drawn {
    std::vector<double> rows, log_densities;  // +inf for a draw that fell beyond the end of a bent axis
  };
  Drawn draw(std::size_t count, Rng& rng) const;
  std::vector<double> log_densities(std::span<const double> rows) const;

 private:
  // y = (exp(rate * (x - centre)) - 1) / rate
  struct Bend {
    double centre = 0, rate = 0;
    double operator()(double x) const;
  };
  static Bend without_skew(std::span<const double> values, double centre, double sd);

  ScaleProposal(std::vector<Bend> bends, std::vector<Ellipse> near, std::vector<Ellipse> far, double far_share);

  double far_share_;
  std::vector<Bend> bends_;
  Proposal near_, far_;
};

}  // namespace bmod::latent
