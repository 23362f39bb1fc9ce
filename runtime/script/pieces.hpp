// An array that is defined piece by piece, each element once.
#pragma once

#include <map>

#include "runtime/script/scope.hpp"

namespace bmod {

class Pieces : public Cells {
 public:
  explicit Pieces(std::string name) : name_(std::move(name)) {}

  // The first `rank` axes of the block say which elements it defines. With `may_skip`, they were given as a set, so
  // numbers between them that are left out make no gap.
  void add(Array block, std::size_t rank, bool may_skip);

  std::optional<Value> at(std::span<const Scalar> labels) const override;
  std::optional<Value> part(std::span<const Subscript> subscripts, std::string_view name) const override;
  Value whole() const override;
  Value so_far() const override;

 private:
  using Labels = std::vector<double>;
  struct Place {
    std::uint32_t block, row;
  };
  struct LabelsSeen {
    std::set<double> sorted;
    Labels in_order;
  };

  void index_block(std::size_t block);
  Axis axis(std::size_t k) const;
  Value cell(Place place) const;
  Array assembled(bool allows_gaps) const;

  std::string name_;
  std::size_t rank_ = 0;
  bool may_skip_ = true;
  std::vector<Array> blocks_;
  std::map<Labels, Place> places_;  // once there is a second block
  std::vector<LabelsSeen> seen_;    // likewise, along each axis
  mutable std::optional<Value> whole_, so_far_;
};

}  // namespace bmod
