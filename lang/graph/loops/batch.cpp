#include "lang/graph/loops/batch.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// A pass that is long by itself gains nothing from a batch, which would only fill the memory.
bool is_too_large(std::size_t size, std::size_t passes) {
  return size * passes > (size > 1000 ? 20'000'000 : limits::array_elements);
}

bool holds_nan(const Expr& e) {
  return std::ranges::any_of(e->values, [](double x) { return std::isnan(x); });
}

// An index into `size` elements, for each pass in turn.
Index in_each_pass(const Index& index, std::size_t size, std::size_t passes) {
  Index all;
  all.reserve(index.size() * passes);
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (const std::uint32_t i : index) all.push_back(pass * size + i);
  }
  return all;
}

// The same for positions on the graph. One that is out of range must not reach another pass's elements.
Expr in_each_pass(const Expr& positions, std::size_t size, std::size_t passes) {
  std::vector<double> starts;
  for (std::size_t pass = 0; pass < passes; ++pass)
    starts.insert(starts.end(), positions.size() / passes, static_cast<double>(pass * size));
  const Expr moved = positions + Expr(std::move(starts));
  const auto end = static_cast<double>(size);
  if (positions.range().low >= 0 && positions.range().high < end) return moved;
  return select(both(less_equal(0.0, positions), less(positions, end)), moved, -1.0);
}

Expr product_by_elements(const Expr& left, const Expr& right, const Dimensions& d) {
  auto [lefts, rights] = terms_of_product(d);
  return sum(gather(left, std::move(lefts)) * gather(right, std::move(rights)), d.rows * d.columns);
}

}  // namespace

void Batch::set(const Expr& placeholder, const Expr& rows) {
  if (rows.size() != passes_ * placeholder.size()) throw std::logic_error("a batch needs a row for each pass");
  placeholders_.insert(placeholder);
  varies_[placeholder.key()] = true;
  rows_[placeholder.key()] = rows;
}

bool Batch::varies(const Expr& e) const {
  const auto is_new = [&](const Expr& node) { return placeholders_.may_be_in(node) && !varies_.contains(node.key()); };
  const auto answer = [&](const Expr& node) { return placeholders_.may_be_in(node) && varies_.at(node.key()); };
  if (!is_new(e)) return answer(e);
  for (const Expr& node : topological({&e, 1}, is_new)) {
    if (is_new(node)) varies_.emplace(node.key(), std::ranges::any_of(node->args, answer));
  }
  return answer(e);
}

Expr Batch::operator()(const Expr& e) const {
  if (passes_ == 0 || e.size() == 0) return Expr(std::vector<double>());
  if (!varies(e)) return is_too_large(e.size(), passes_) ? Expr() : rows_of(e);
  const auto is_pending = [&](const Expr& node) { return varies(node) && !rows_.contains(node.key()); };
  for (std::vector<Expr> path{e}; !path.empty();) {
    const Expr node = path.back();
    if (!is_pending(node)) {
      path.pop_back();
      continue;
    }
    const Expr plainer = in_plainer_form(node);
    const std::size_t depth = path.size();
    std::ranges::copy_if(plainer ? std::span(&plainer, 1) : std::span(node->args), std::back_inserter(path),
                         is_pending);
    if (path.size() == depth) rows_.emplace(node.key(), plainer ? rows_of(plainer) : batched(node));
  }
  return rows_of(e);
}

Expr Batch::rows_of(const Expr& e) const { return varies(e) ? rows_.at(e.key()) : tile(e, passes_); }

// Products are written as rows that vary times something fixed, since those rows stack into one matrix.
Expr Batch::in_plainer_form(const Expr& node) const {
  if (node->kind == Kind::reduce && node->op == Op::add && node.size() == 1 && node.arg(0).is(Op::multiply)) {
    const Expr &a = node.arg(0).arg(0), &b = node.arg(0).arg(1);
    return a.size() == b.size() && varies(a) != varies(b) ? matmul(a, b, {1, a.size(), 1}) : Expr();
  }
  if (node->kind != Kind::matmul) return {};
  const Expr &left = node.arg(0), &right = node.arg(1);
  const auto [rows, inner, columns, turn_left, turn_right] = node->dimensions;
  if (!varies(left)) {
    return transpose(matmul(right, left, {columns, inner, rows, !turn_right, !turn_left && rows > 1}), columns, rows);
  }
  if (varies(right)) {
    const bool fits = !is_too_large(node.size() * inner, passes_);
    return fits ? product_by_elements(left, right, node->dimensions) : Expr();
  }
  return turn_left ? matmul(transpose(left, inner, rows), right, {rows, inner, columns, false, turn_right}) : Expr();
}

Expr Batch::batched(const Expr& node) const {
  const auto has_failed = [&](const Expr& arg) { return varies(arg) && !rows_of(arg); };
  if (is_too_large(node.size(), passes_) || std::ranges::any_of(node->args, has_failed)) return {};
  const Expr& first = node.arg(0);
  switch (node->kind) {
    case Kind::map:
    case Kind::special: {
      std::vector<Expr> args;
      for (const Expr& arg : node->args) {
        args.push_back(arg.size() == 1 && !varies(arg) ? arg
                       : arg.size() == node.size()     ? rows_of(arg)
                                                       : repeat_each(rows_of(arg), node.size()));
      }
      return rebuild(node, std::move(args));
    }
    case Kind::gather: return gather(rows_of(first), in_each_pass(*node->index, first.size(), passes_));
    case Kind::concat: return joined(node);
    case Kind::pick: {
      const Expr positions = rows_of(node.arg(1));
      return varies(first) ? pick(rows_of(first), in_each_pass(positions, first.size(), passes_))
                           : pick(first, positions);
    }
    default: return combined(node);
  }
}

// The nodes in which several elements meet.
Expr Batch::combined(const Expr& node) const {
  if (std::ranges::any_of(node->args, [&](const Expr& arg) { return holds_nan(varies(arg) ? rows_of(arg) : arg); }))
    return {};
  const Expr &first = node.arg(0), &last = node->args.back();
  const std::size_t size = node.size() * passes_;
  Dimensions d = node->dimensions;
  switch (node->kind) {
    case Kind::scatter_add: return scatter_add(rows_of(first), in_each_pass(*node->index, node.size(), passes_), size);
    case Kind::reduce: return reduce(node->op, rows_of(first), size);
    case Kind::cumsum: return cumsum(rows_of(first), d.rows * passes_);
    case Kind::place: return place(rows_of(first), in_each_pass(rows_of(last), node.size(), passes_), size);
    case Kind::matmul: d.rows *= passes_; return varies(last) ? Expr() : matmul(rows_of(first), last, d);
    case Kind::trisolve:
      if (varies(first) || d.columns != 1) return {};
      return transpose(trisolve(first, transpose(rows_of(last), passes_, d.rows), d.rows, d.transpose_left), d.rows,
                       passes_);
    default: return {};
  }
}

Expr Batch::joined(const Expr& node) const {
  std::vector<Expr> pieces;
  Index order(node.size() * passes_);
  for (std::size_t k = 0, start = 0; k < node->args.size(); start += pieces[k++].size()) {
    const Expr& piece = node.arg(k);
    const std::size_t stride = varies(piece) ? piece.size() : 0;
    pieces.push_back(stride != 0 ? rows_of(piece) : piece);
    for (std::size_t pass = 0; pass < passes_; ++pass) {
      for (std::size_t i = 0; i < piece.size(); ++i)
        order[pass * node.size() + (*node->index)[k] + i] = start + pass * stride + i;
    }
  }
  return gather(concat(std::move(pieces)), std::move(order));
}

}  // namespace bmod
