// One Markov chain on the labels and the free coordinates, with the means and the shares integrated out.
#pragma once

#include "runtime/infer/sample/clusters/scale_table.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::clusters {

// What all the chains use.
struct Tools {
  explicit Tools(Structure found);

  Structure structure;
  Program program;  // the log prior, the log sds, the centres and sds of the means, and the concentrations
  std::vector<ScaleTable> tables;
  std::vector<double> steps;  // by free coordinate
};

class Walker {
 public:
  // It starts with the data, which are sorted, in so many equal runs.
  Walker(Tools& tools, std::vector<double> data, std::size_t runs, Key seed);

  bool has_density() const { return std::isfinite(state_.height); }

  // One iteration. It appends a draw, as the free coordinates, the means and the shares.
  void advance(double adaptation, std::vector<double>& draws);

  // For the evidence, rows come one at a time. These give the log density of one, less its constant, given the state.
  double log_density_of_new(double y);
  double log_density_of_latest();  // given the other rows
  void add_row(double y);

  // What no order of the labels changes: the sum of the rows' log sds, the groups in use, the largest, and their
  // spread.
  std::array<double, 4> summary() const;
  // Whether a component has shrunk onto equal values, as it can without end under most priors.
  bool has_collapsed() const;

 private:
  struct State {
    std::vector<double> free;
    std::vector<Cluster> clusters;
    // What follows from those two.
    double height = -infinity;
    std::vector<double> log_sds, concentrations;  // the last with the rows added
    std::vector<MeanPrior> priors;
  };

  void weigh(State& state);
  bool accept(State& proposed, double log_correction);
  double propose_scale(std::size_t scale, State& proposed);
  void count_rows(const Index& labels, State& state) const;
  std::vector<double> heights_with(const State& state, double y);  // by component
  void regroup();
  void swap_components();
  void step(std::size_t coordinate, double adaptation);
  void draw_labels(std::vector<double>& draws);

  Tools& tools_;
  const Structure& structure_;
  Rng rng_;
  std::vector<double> data_;
  std::size_t latest_ = 0;
  Index labels_;
  State state_, proposed_;
};

}  // namespace bmod::clusters
