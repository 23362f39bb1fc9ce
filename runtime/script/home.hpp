// The names of a script or a model, and what they stand for.
#pragma once

#include <map>

#include "lang/ir/ir.hpp"
#include "lang/values/indexing.hpp"
#include "runtime/query/answer.hpp"

namespace bmod {

// An array that is written an element at a time. It is put together only when it is used whole, and only the slot or
// the binding that it belongs to holds it.
class Cells : public Object {
 public:
  std::string describe() const override { return "an array"; }
  // What indexing gives, at the cost of only the cells that it takes.
  virtual Value part(std::span<const Subscript> subscripts, std::string_view name) const = 0;
  virtual Value whole() const = 0;
  virtual Value so_far() const { return whole(); }  // what is not yet defined is `missing`
  virtual std::vector<Identity> identities() const = 0;

 protected:
  static constexpr std::size_t few_cells = 256;  // so few are soon put together
};

Value whole_of(const Value& value);  // with its cells put together

struct Binding {
  enum class Role : std::uint8_t { data, definition, unknown };
  ir::Name name = 0;
  Role role = Role::definition;
  Value value;  // perhaps Cells
  Span span;
  std::shared_ptr<const Provenance> provenance;  // if it rests on an answer
  std::optional<Value> with_gaps;                // the data as given, where `observe` has since filled gaps

  Value so_far() const { return value.object<Cells>() ? value.object<Cells>()->so_far() : value; }
};

class Home {
 public:
  Home(Home* parent, Key key, bool is_model = false) : parent(parent), key(key), is_model(is_model) {}

  Binding* find_here(ir::Name name) const { return name < slots_.size() ? slots_[name].get() : nullptr; }
  Home* owner(ir::Name name);  // this or one round it, or null
  Binding* find(ir::Name name) { return owner(name) ? owner(name)->find_here(name) : nullptr; }
  Binding& bind(Binding binding);
  std::shared_ptr<Binding>& slot(ir::Name name);
  std::vector<const Binding*> bindings() const;  // in the order of their first definition

  Home* const parent;
  const Key key;  // of the unknowns that are declared here
  const bool is_model;
  std::vector<std::shared_ptr<const ir::Routine>> history;  // the statements that have run
  bool is_running = false;                                  // the last of them

 private:
  std::vector<std::shared_ptr<Binding>> slots_;
  std::vector<bool> is_listed_;
  std::vector<ir::Name> order_;
};

// A name where it is defined.
struct Place {
  Home* home;
  ir::Name name;

  Binding* binding() const { return home->find_here(name); }
  auto operator<=>(const Place&) const = default;
};

// Gives names other bindings, or none, until the end of the block. Whatever runs meanwhile sees those.
class Rebinding {
 public:
  Rebinding() = default;
  Rebinding(const Rebinding&) = delete;
  Rebinding& operator=(const Rebinding&) = delete;
  ~Rebinding() { exchange(); }

  void set(Place place, std::optional<Binding> binding);
  void keep(Place place);                    // with a copy, which may be changed
  const Binding* before(Place place) const;  // as it was before this block
  void exchange();                           // puts the other bindings in force

 private:
  std::map<Place, std::shared_ptr<Binding>> others_;
};

}  // namespace bmod
