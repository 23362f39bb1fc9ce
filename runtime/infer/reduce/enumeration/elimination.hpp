// Variable elimination. Sites that share no table go in one batch, so a mixture takes one batch and a chain of
// T steps about log T: every other link goes at once, as in cyclic reduction.
#pragma once

#include "runtime/infer/reduce/enumeration/tables.hpp"

namespace bmod::enumeration {

class Elimination {
 public:
  struct Bucket {
    Site site;
    Scope separator;        // the sites that it depends on, all of which go later
    std::size_t first_row;  // in its batch: a row for each joint value of the separator
    std::vector<std::uint32_t> factors;
  };
  struct Batch {
    std::vector<Bucket> buckets;  // whose sites have one domain
    std::size_t rows = 0;
    std::uint32_t message = 0;  // the array that holds each row, reduced
    Expr joint;                 // log weights: in each row, one for each value of the site
  };

  explicit Elimination(Sites sites) : sites_(std::move(sites)) {}

  Sites& sites() { return sites_; }
  const Sites& sites() const { return sites_; }

  void add(const Tables& log_density);
  // After all densities: asks for the joint chances of the sites of each of these packed tables.
  std::uint32_t probe(const Tables& tables);

  // `op` is logaddexp for sums and max for modes.
  void run(Op op, const TableRules& rules);

  const std::vector<Batch>& batches() const { return batches_; }  // in the order of elimination
  const Expr& log_totals() const { return log_totals_; }          // their sum is the log of the total weight
  Expr chances(std::uint32_t probe);                              // once for each probe; laid out as its cells

 private:
  struct Factor {
    std::uint32_t array, offset;
    Scope scope;
  };
  struct Array {
    Expr cells;
    // The chance of a cell is the sum of what the later batches pass back to it.
    std::vector<Expr> passed;
    Index passed_to;
  };

  std::uint32_t add_array(Expr cells);
  void plan(const TableRules& rules);
  void add_round(std::vector<Bucket> buckets);
  std::vector<Site> clique_of(const Bucket& bucket) const;
  void fill(Batch& batch, Op op);
  void pass_back(const Batch& batch);
  Expr gathered_chances(std::uint32_t array);

  Sites sites_;
  std::vector<Array> arrays_;
  std::unordered_map<Key, std::uint32_t> arrays_by_key_;
  std::vector<Factor> factors_;
  std::vector<Batch> batches_;
  Expr log_totals_;
  bool has_passed_back_ = false;
};

}  // namespace bmod::enumeration
