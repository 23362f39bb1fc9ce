// The graph. An Expr is a flat array of numbers that may depend on unknowns; shapes and labels live in values.
// Nodes are immutable. The functions that build them fold what is known, so a known Expr is always a constant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lang/base/key.hpp"
#include "lang/graph/op.hpp"

namespace bmod {

struct Node;
using Index = std::vector<std::uint32_t>;  // flat positions, from 0

class Expr {
 public:
  Expr() = default;    // no expression at all
  Expr(double value);  // implicit, so that formulas read as in a textbook
  explicit Expr(std::vector<double> values, std::vector<double> errors = {});
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  // Two unknowns with one key are the same unknown.
  static Expr unknown(Key key, std::size_t size, Range range = {});

  explicit operator bool() const { return node_ != nullptr; }
  const Node* operator->() const { return node_.get(); }
  const Node* get() const { return node_.get(); }

  std::size_t size() const;
  Key key() const;  // of the structure: expressions that were built alike have one key
  Range range() const;
  const Expr& arg(std::size_t k) const;
  bool is(Op op) const;

  bool known() const;
  std::span<const double> values() const;  // of a known expression
  double value(std::size_t i = 0) const;   // of a known expression; one of size 1 stands for every i
  bool is_all(double value) const;         // known, and that value throughout

 private:
  friend struct Node;
  std::shared_ptr<const Node> node_;
};

// A scalar function beyond the operations, such as lgamma. It is a static object, and runs a lane at a time.
struct Special {
  std::string_view name;  // unique
  double (*value)(const double* args);
  // The derivative by argument k, given the call. Where this is absent, or gives no expression, differences are used.
  Expr (*partial)(const Expr& call, std::size_t k) = nullptr;
  Range range = {};
};

// An array operation beyond those below: a sorting order, an ODE solve, a user's loop.
class Custom {
 public:
  virtual ~Custom() = default;
  virtual Key key() const = 0;
  virtual void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const = 0;
  virtual bool has_gradient() const { return false; }
  // What the adjoint of `call` adds to that of each argument. An empty Expr is 0.
  virtual std::vector<Expr> adjoints(const Expr& /*call*/, const Expr& /*adjoint*/) const { return {}; }
  // Another call on the same arguments, whose result is the start of this one's and so comes free with it.
  virtual Expr by_product(const Expr& /*call*/) const { return {}; }
  virtual bool reads_only_order() const { return false; }  // of the elements of its first argument
  // What changes its sign where the value has a pole, if anything does.
  virtual Expr divisor(const Expr& /*call*/) const { return {}; }
};

enum class Kind : std::uint8_t {
  constant,
  unknown,
  map,          // op(args...), elementwise; an argument of size 1 stretches
  special,      // special(args...), likewise
  gather,       // args[0][index[i]]
  scatter_add,  // result[index[i]] += args[0][i]
  reduce,       // op over each of `size` equal runs of args[0]
  cumsum,       // within each of `rows` equal runs
  concat,       // `index` holds where each piece starts
  pick,         // args[0][args[1][i]], with flat positions from 0; NaN out of range
  place,        // result[args[1][i]] += args[0][i], the adjoint of pick
  matmul,       // (rows x inner) by (inner x columns)
  cholesky,     // lower, of a (rows x rows) matrix; NaN where that is not positive definite
  trisolve,     // inverse(L) B, with L lower (rows x rows) and B (rows x columns)
  custom,
};

// What every walk reads comes first, to share a cache line.
struct Node {
  Key key = 0;
  std::vector<Expr> args;
  std::uint64_t unknown_mask = 0;  // a bit for each unknown below, by its key: searches skip nodes without it
  Kind kind = Kind::constant;
  Op op = Op::add;
  bool holds_nan = false;  // of a constant; `missing` is one
  std::size_t size = 0;
  std::vector<double> values;  // of a constant
  std::vector<double> errors;  // of a constant that comes from inexact answers, or else empty
  Expr logs;                   // of a constant that has lost digits to underflow: see known_logs.hpp
  std::shared_ptr<const Index> index;
  Dimensions dimensions;
  const Special* special = nullptr;
  std::shared_ptr<const Custom> custom;
  Range range;

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();  // without recursion, since a recurrence makes a chain as long as its loop
};

inline std::size_t Expr::size() const { return node_->size; }
inline Key Expr::key() const { return node_->key; }
inline Range Expr::range() const { return node_->range; }
inline const Expr& Expr::arg(std::size_t k) const { return node_->args[k]; }
inline bool Expr::is(Op op) const { return node_->kind == Kind::map && node_->op == op; }
inline bool Expr::known() const { return node_->kind == Kind::constant; }
inline std::span<const double> Expr::values() const { return node_->values; }
inline double Expr::value(std::size_t i) const { return node_->values[node_->size == 1 ? 0 : i]; }

Expr map(Op op, std::vector<Expr> args);
Expr call(const Special& special, std::vector<Expr> args);
Expr call(std::shared_ptr<const Custom> custom, std::vector<Expr> args, std::size_t size);
Expr gather(const Expr& x, Index index);
Expr gather(const Expr& x, std::shared_ptr<const Index> index);
Expr scatter_add(const Expr& x, Index index, std::size_t size);
Expr scatter_add(const Expr& x, std::shared_ptr<const Index> index, std::size_t size);
Expr reduce(Op op, const Expr& x, std::size_t runs = 1);  // op is add, multiply, min, max or logaddexp
Expr cumsum(const Expr& x, std::size_t runs = 1);
Expr concat(std::vector<Expr> pieces);
Expr pick(const Expr& x, const Expr& positions);
Expr place(const Expr& x, const Expr& positions, std::size_t size);
Expr matmul(const Expr& left, const Expr& right, Dimensions dimensions);
Expr cholesky(const Expr& matrix, std::size_t n);
Expr trisolve(const Expr& lower, const Expr& right, std::size_t n, bool transpose_lower = false);

// The operation of `model` on other arguments. Elementwise ones may differ in size from the old.
Expr rebuild(const Expr& model, std::vector<Expr> args);

}  // namespace bmod
