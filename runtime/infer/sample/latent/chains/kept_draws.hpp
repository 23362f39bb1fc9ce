// What is kept of the draws of chains: all of them while they are few, and then only the small unknowns and summaries.
#pragma once

#include <algorithm>

#include "runtime/infer/sample/latent/chains/running_summary.hpp"
#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

class KeptDraws {
 public:
  // `planned` is about how many draws there will be.
  KeptDraws(const Part& part, const Structure& structure, std::size_t chains, std::size_t planned);

  // Cells of the part's unknowns and then its fields. Once `keeps_all` has been relied on, it must hold however many
  // there are.
  void add(const double* cells, std::size_t used, bool may_let_go);

  bool keeps_all() const { return keeps_all_; }
  const Points& whole() const { return whole_; }  // of all the unknowns; or else the first few
  // The scales, the other small unknowns and one element of each large one, at all the draws.
  const Part& watched() const { return watched_; }
  const Points& of_watched() const { return of_watched_; }
  bool is_watched(std::size_t column) const { return std::ranges::binary_search(watched_columns_, column); }
  // Of all the numbers, if many are not watched.
  const RunningSummary* summary() const { return summary_ ? &*summary_ : nullptr; }

  bool holds(const Expr& e) const;
  void replay(const Expr& e, const Replayable::Visit& visit) const;  // of what it holds

 private:
  Points whole_, of_watched_;
  Part watched_;
  Index watched_columns_;
  std::size_t width_;
  bool keeps_all_;
  std::optional<RunningSummary> summary_;
};

}  // namespace bmod::latent
