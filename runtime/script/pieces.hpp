// An array that is defined piece by piece, each element once.
#pragma once

#include "runtime/script/home.hpp"

namespace bmod {

class Pieces final : public Cells {
 public:
  explicit Pieces(std::string name) : name_(std::move(name)) {}

  // The first `rank` axes of the block say which elements it defines. With `may_skip`, they were given as a set, so
  // numbers between them that are left out make no gap.
  void add(Array block, std::size_t rank, bool may_skip);

  Value part(std::span<const Subscript> subscripts, std::string_view name) const override;
  Value whole() const override;
  Value so_far() const override;
  std::vector<Identity> identities() const override { return identities_of(blocks_[0].shape); }

 private:
  using Labels = std::vector<double>;
  struct Row {
    std::uint32_t block, row;
  };

  void index_block(std::size_t block);
  std::optional<Row> find(const Labels& labels) const;
  std::optional<Value> few(std::span<const Subscript> subscripts, std::string_view name) const;
  Axis axis(std::size_t k) const;
  Array cell(Row place) const;
  Array assembled(bool allows_gaps) const;

  std::string name_;
  std::size_t rank_ = 0, rows_ = 0;
  bool may_skip_ = true;
  std::vector<Array> blocks_;
  KeyMap<Row> rows_of_small_;  // by their labels
  Index large_;                // blocks, whose own axes find their rows
  mutable std::vector<std::optional<Axis>> axes_;
  mutable std::optional<Value> whole_, so_far_;
};

// A copy to which pieces can be added, and the binding is as it was.
std::optional<Binding> with_own_pieces(const Binding* binding);

}  // namespace bmod
