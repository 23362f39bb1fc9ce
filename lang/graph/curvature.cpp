#include "lang/graph/curvature.hpp"

#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

struct Curvature {
  bool is_convex = false, is_concave = false;

  bool is_affine() const { return is_convex && is_concave; }
  Curvature operator-() const { return {is_concave, is_convex}; }
  Curvature operator+(Curvature other) const { return {is_convex && other.is_convex, is_concave && other.is_concave}; }

  Curvature times(const Expr& factor) const {
    if (!factor.known()) return {};
    return is_affine() || factor.range().low >= 0 ? *this : factor.range().high <= 0 ? -*this : Curvature{};
  }
};

constexpr Curvature affine{true, true};

class CurvatureReader {
 public:
  explicit CurvatureReader(const Expr& root) {
    for (const Expr& node : topological({&root, 1})) found_[node.key()] = read(node);
  }

  Curvature operator[](const Expr& e) const { return found_.at(e.key()); }

 private:
  Curvature of_sum(std::span<const Expr> terms) const {
    Curvature all = affine;
    for (const Expr& term : terms) all = all + (*this)[term];
    return all;
  }

  Curvature of_product(const Expr& a, const Expr& b) const {
    return a.known() ? (*this)[b].times(a) : (*this)[a].times(b);
  }

  Curvature read(const Expr& node) const {
    switch (node->kind) {
      case Kind::constant:
      case Kind::unknown: return affine;
      case Kind::gather:
      case Kind::scatter_add:
      case Kind::cumsum:
      case Kind::concat: return of_sum(node->args);
      case Kind::matmul: return of_product(node.arg(0), node.arg(1));
      case Kind::reduce: return node->op == Op::multiply ? Curvature{} : of_operation(node);
      case Kind::map: return of_operation(node);
      default: return {};
    }
  }

  Curvature of_operation(const Expr& node) const {
    const Curvature first = (*this)[node.arg(0)], all = of_sum(node->args);
    switch (node->op) {
      case Op::add: return all;
      case Op::negate: return -first;
      case Op::subtract: return first + -(*this)[node.arg(1)];
      case Op::multiply:
      case Op::times_or_zero: return of_product(node.arg(0), node.arg(1));
      case Op::divide: return first.times(node.arg(1));
      case Op::select: return node.arg(0).known() ? all : Curvature{};
      case Op::exp:
      case Op::softplus:
      case Op::logaddexp: return {.is_convex = all.is_convex};
      case Op::abs:
      case Op::square: return {.is_convex = first.is_affine() || (first.is_convex && node.arg(0).range().low >= 0)};
      default: return {};
    }
  }

  KeyMap<Curvature> found_;
};

}  // namespace

bool is_concave(const Expr& e) { return CurvatureReader(e)[e].is_concave; }

bool has_kinks(const Expr& e) {
  const auto is_kink = [](const Expr& node) { return node.is(Op::abs) || node.is(Op::min) || node.is(Op::max); };
  return std::ranges::any_of(topological({&e, 1}), is_kink);
}

}  // namespace bmod
