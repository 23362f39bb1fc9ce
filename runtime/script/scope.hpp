// Names and what they stand for.
#pragma once

#include "lang/syntax/tree.hpp"
#include "lang/values/indexing.hpp"
#include "runtime/query/answer.hpp"

namespace bmod {

struct Context;

// An array that is written an element at a time. It is put together only when it is used whole.
class Cells {
 public:
  virtual ~Cells() = default;
  // Nothing if these single indexes do not name one cell.
  virtual std::optional<Value> at(std::span<const Scalar> labels) const = 0;
  // What indexing gives, at the cost of only the cells that it takes. Nothing where the whole will serve as well.
  virtual std::optional<Value> part(std::span<const Subscript> subscripts, std::string_view name) const = 0;
  virtual Value whole() const = 0;
  // For indexing: what is not yet defined is `missing`.
  virtual Value so_far() const { return whole(); }

 protected:
  static constexpr std::size_t few_cells = 256;  // so few are soon put together
};

struct Binding {
  enum class Role : std::uint8_t { data, definition, unknown, index, parameter, variable };
  Symbol name;
  Role role = Role::definition;
  Value value;
  Span span;
  std::shared_ptr<Cells> cells;                  // in place of the value
  std::shared_ptr<const Provenance> provenance;  // if it rests on an answer
  std::shared_ptr<const Value> with_gaps;        // the data as given, where `observe` has since filled gaps

  Value whole() const { return cells ? cells->whole() : value; }
  Value so_far() const { return cells ? cells->so_far() : value; }
};

class Scope {
 public:
  // The first three last as long as the context, and the others while a loop's pass or a call runs.
  enum class Kind : std::uint8_t { script, model, replay, pass, call };

  Scope(Context& context, Kind kind, Scope* parent, Key key) : context(context), kind(kind), parent(parent), key(key) {}
  Scope(Kind kind, Scope& parent) : Scope(parent.context, kind, &parent, parent.key) {}

  // A pointer to a binding is good until the next `bind` in its scope.
  Binding* find_here(Symbol name) {
    if (positions_) return find_indexed(name);
    for (auto binding = bindings_.rbegin(); binding != bindings_.rend(); ++binding) {
      if (binding->name == name) return &*binding;
    }
    return nullptr;
  }
  Binding* find(Symbol name);
  Binding& bind(Binding binding);
  void keep_first(std::size_t count);
  std::span<Binding> bindings() { return bindings_; }

  bool is_lasting() const { return kind < Kind::pass; }
  Scope& home();  // the nearest lasting scope

  Context& context;
  const Kind kind;
  Scope* const parent;
  Key key;                                // of the unknowns that are declared here
  std::vector<const Statement*> history;  // of a lasting scope

 private:
  Binding* find_indexed(Symbol name);

  std::vector<Binding> bindings_;
  std::unique_ptr<std::unordered_map<std::uint32_t, std::size_t>> positions_;  // once a lasting scope has many
};

}  // namespace bmod
