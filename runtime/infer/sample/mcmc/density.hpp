// A part's posterior as the chains see it: over free coordinates, with hierarchies recentred, at given discrete values.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/infer/optimise/surface.hpp"
#include "runtime/infer/sample/mcmc/centring.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod::mcmc {

// States of the model, a row each.
struct States {
  std::size_t count = 0;
  std::vector<double> free, discrete;
};

class Density {
 public:
  Density(const Part& declared, std::size_t& gradient_count, std::size_t threads);

  const Centring& centring() const { return centring_; }
  const Unconstrained& space() const { return space_; }
  std::size_t dimension() const { return space_.free.size(); }
  std::size_t discrete_size() const { return discrete_size_; }
  bool is_differentiable() const;
  std::size_t& gradient_count() const { return gradient_count_; }

  // Every program takes these: the free coordinates, the discrete unknowns, and the guide.
  const std::vector<Expr>& inputs() const { return inputs_; }
  Expr with_guide_known(const Expr& e) const;
  // Sets the lanes of a program's input to the eight states from `first` on. The last state fills any lanes left over.
  void load(const States& states, std::size_t first, double* input) const;
  void load_guide(double* input) const;

  Target& target();  // with the guide loaded. There must be some free coordinate.
  std::vector<double> log_densities(const States& states, std::vector<double>& gradients);
  void append_values(const States& states, std::vector<double>& rows);  // of the declared unknowns

  // Guides each element to its place at a point of the declared coordinates. Gives that point in the new ones.
  std::vector<double> guide_to(std::vector<double> point, std::span<const double> precisions);
  // Fits the guide to the draws of some chains, and moves the draws to the new coordinates.
  void recentre(States& draws, std::size_t chains);

 private:
  std::vector<double> outputs_at(Program& program, const States& states) const;

  Centring centring_;
  Unconstrained space_;
  std::size_t discrete_size_ = 0;
  std::vector<Expr> inputs_;
  std::vector<double> guide_;
  std::size_t& gradient_count_;
  std::size_t threads_;
  // Each is compiled when first needed.
  std::optional<Target> target_;
  std::optional<Program> values_, slopes_, move_;
};

}  // namespace bmod::mcmc
