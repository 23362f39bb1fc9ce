// The rules for one density, cheapest first: lattices of ever smaller step, and then nested lines. Each is made when
// it is first needed, and each integral goes to the first that can bound its error.
#pragma once

#include <deque>

#include "runtime/infer/quadrature/lattice_cdf.hpp"

namespace bmod::quadrature {

class Rules {
 public:
  explicit Rules(Space& space);

  // The first lattice that suits the density is level 0. Null past the last.
  const Lattice* lattice(std::size_t level);
  const LatticeCdf& cdf(std::size_t level);
  bool has_every_peak() const { return has_every_peak_; }  // otherwise no rule can be trusted
  Point top() const { return summits_.empty() ? Point{} : summits_[0].place; }
  Nested& nested();
  bool is_costly() const { return is_costly_; }  // too much so for nested lines

  bool is_accurate(const Sum& mean) const;
  bool is_accurate_chance(const Sum& chance, double level) const;  // for one that is about `level`

  // Of each element of f, which is in terms of the coordinates.
  std::vector<Sum> mean(const Expr& f);
  std::vector<Sum> mean_by_lines(const Expr& f);

  // Each element of e, ready for `LatticeCdf::below`. Nothing where e may be rough in unknown places.
  std::vector<LatticeCdf::Quantity> quantities(const Expr& e, std::size_t level);

 private:
  bool is_confirmed(const Lattice& lattice);
  bool lines_agree();  // with the lattice, if there is one, about the whole mass
  std::vector<Sum> mean_by_lattice(const Expr& f, bool& is_broken);
  std::vector<Sum> chance_by_lattice(const Expr& comparison);

  Space& space_;
  bool is_costly_;
  bool has_every_peak_ = true;
  Survey survey_;  // in one dimension
  std::vector<Summit> summits_;
  std::deque<Lattice> lattices_;
  std::optional<Lattice> next_;  // laid as a check of the last
  std::map<std::size_t, LatticeCdf> cdfs_;
  std::size_t steps_tried_ = 0;
  std::optional<Nested> nested_;
};

// Whether an integrand is rough where the lattice has weight.
bool has_breaks(const Lattice& lattice, const std::vector<bool>& rough);

}  // namespace bmod::quadrature
