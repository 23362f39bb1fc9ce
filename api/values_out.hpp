// Values as the C interface gives them out.
#pragma once

#include <bmod/bmod.h>

#include <deque>

#include "runtime/query/answer.hpp"

namespace bmod::api {

// It holds all that its values point to. The numbers of an array are not copied.
class ValueTree {
 public:
  explicit ValueTree(const Value& value) : root_(node_of(value)) {}
  ValueTree(const ValueTree&) = delete;

  const bmod_value& root() const { return root_; }

 private:
  bmod_value node_of(const Value& value);
  bmod_value node_of(const Array& array);
  const char* kept(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  std::vector<Expr> numbers_;
  std::deque<std::string> texts_;
  std::deque<std::vector<const char*>> text_lists_;
  std::deque<std::vector<std::size_t>> shapes_;
  std::deque<std::vector<bmod_value>> items_;
  bmod_value root_;
};

// A text that need not join those of the run, since no script will see it.
struct Prose final : Object {
  explicit Prose(std::string text) : text(std::move(text)) {}
  std::string describe() const override { return text; }
  std::string text;
};

}  // namespace bmod::api
