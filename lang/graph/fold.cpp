#include "lang/graph/fold.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/graph/walk.hpp"
#include "lang/numeric/dense.hpp"

namespace bmod {
namespace {

using dense::Numbers;

double at(Numbers x, std::size_t i) { return x[x.size() == 1 ? 0 : i]; }

// The commonest operations, without a choice among them at each element. False for any other.
bool fold_plainly(Op op, std::span<const Numbers> args, std::span<double> out) {
  const Numbers a = args.front(), b = args.back();
  const auto each = [&](auto f) {
    const std::size_t a_step = a.size() > 1 ? 1 : 0, b_step = b.size() > 1 ? 1 : 0;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = f(a[i * a_step], b[i * b_step]);
    return true;
  };
  switch (op) {
    case Op::add: return each(std::plus());
    case Op::subtract: return each(std::minus());
    case Op::multiply: return each(std::multiplies());
    case Op::divide: return each(std::divides());
    case Op::square: return each([](double x, double) { return x * x; });
    case Op::exp: return each([](double x, double) { return std::exp(x); });
    case Op::select:  // by an index, since a branch on data is often mispredicted
      return args[1].size() == 1 && each([then = args[1][0]](double x, double otherwise) {
               return std::isnan(x) ? x : std::array{otherwise, then}[x != 0 ? 1 : 0];
             });
    default: return false;
  }
}

void fold_map(Op op, std::span<const Numbers> args, std::span<double> out) {
  const bool is_done = fold_plainly(op, args, out);
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (is_done && !std::isnan(out[i])) continue;  // a NaN may have to be `missing`
    out[i] = apply(op, at(args[0], i), args.size() > 1 ? at(args[1], i) : 0, args.size() > 2 ? at(args[2], i) : 0);
  }
}

void fold_special(const Special& special, std::span<const Numbers> args, std::span<double> out) {
  std::vector<double> point(args.size());
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (i > 0) poll_interrupt();
    for (std::size_t k = 0; k < args.size(); ++k) point[k] = at(args[k], i);
    out[i] = std::any_of(point.begin(), point.end(), is_missing) ? missing : special.value(point.data());
  }
}

// By halves, so that rounding grows with the log of the length.
double pairwise_sum(Numbers x) {
  if (x.size() > 32) return pairwise_sum(x.first(x.size() / 2)) + pairwise_sum(x.subspan(x.size() / 2));
  double total = 0;
  for (const double value : x) total += value;
  return total;
}

double reduce_run(Op op, Numbers x) {
  if (op == Op::add) return pairwise_sum(x);
  if (op == Op::logaddexp) {
    const double top = reduce_run(Op::max, x);
    if (!std::isfinite(top)) return top;
    double total = 0;
    for (const double value : x) total += std::exp(value - top);
    return top + std::log(total);
  }
  double result = op == Op::multiply ? 1 : op == Op::min ? infinity : -infinity;
  for (const double value : x) result = apply(op, result, value);
  return result;
}

void fold_cumsum(Numbers x, std::size_t runs, std::span<double> out) {
  const std::size_t width = x.size() / std::max<std::size_t>(runs, 1);
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = i % width == 0 ? x[i] : out[i - 1] + x[i];
}

std::optional<std::size_t> position_within(double position, std::size_t size) {
  if (!(position >= 0 && position < static_cast<double>(size))) return std::nullopt;
  return static_cast<std::size_t>(position);
}

bool only_moves_or_adds(const Node& node) {
  return node.kind == Kind::gather || node.kind == Kind::scatter_add || node.kind == Kind::concat ||
         node.kind == Kind::cumsum || (node.kind == Kind::reduce && node.op == Op::add);
}

std::vector<double> moved_errors(const Node& node) {
  std::vector<std::vector<double>> errors;
  for (const Expr& arg : node.args) {
    errors.push_back(arg->errors);
    errors.back().resize(arg.size());
  }
  return fold_values(node, std::vector<Numbers>(errors.begin(), errors.end()));
}

bool may_be_level(const Node& node) {
  constexpr std::array stepped{Op::less,  Op::less_equal, Op::min,   Op::max,   Op::sign,
                               Op::floor, Op::ceil,       Op::round, Op::modulo};
  if (node.kind == Kind::map || node.kind == Kind::reduce) return std::ranges::count(stepped, node.op) > 0;
  return node.kind == Kind::special || node.kind == Kind::custom;
}

// Adds how far the result moves when elements [first, last) of argument k move by their errors, either way.
void add_effect(const Node& node, std::vector<Numbers> args, std::size_t k, std::size_t first, std::size_t last,
                Numbers result, std::span<double> errors) {
  std::vector<double> moved(args[k].begin(), args[k].end()), effect(result.size());
  args[k] = moved;
  const auto probe = [&](double reach, double share) {
    for (const double side : {-reach, reach}) {
      for (std::size_t i = first; i < last; ++i) {
        const double step = side * node.args[k]->errors[i];
        moved[i] = std::isinf(step) ? step : node.args[k].values()[i] + step;
      }
      const std::vector<double> other = fold_values(node, args);
      for (std::size_t i = 0; i < result.size(); ++i)
        effect[i] = std::fmax(effect[i], share * std::abs(other[i] - result[i]));
    }
  };
  probe(1, 1);
  // The truth may well be more than one error away, and a step or a kink shows nothing of a smaller move.
  if (may_be_level(node)) probe(3, node.op == Op::less || node.op == Op::less_equal ? 1 : 1.0 / 3);
  for (std::size_t i = 0; i < result.size(); ++i) errors[i] += effect[i];
}

std::vector<double> errors_of_product(const Node& node, std::size_t size) {
  std::vector<double> errors(size);
  for (const std::size_t k : {0, 1}) {
    if (node.args[k]->errors.empty()) continue;
    std::vector<double> sizes = node.args[1 - k]->values;
    for (double& x : sizes) x = std::abs(x);
    std::vector<Numbers> args(2, sizes);
    args[k] = node.args[k]->errors;
    std::ranges::transform(errors, fold_values(node, args), errors.begin(),
                           [](double a, double b) { return a + std::fmax(b, 0); });
  }
  return errors;
}

// A position in doubt may be any within three errors of it.
std::vector<double> errors_of_pick(const Node& node, const std::vector<Numbers>& args, Numbers result) {
  const Expr &x = node.args[0], &positions = node.args[1];
  std::vector<double> errors(result.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    const auto own = position_within(args[1][i], x.size());
    if (!own) continue;
    const auto reach =
        static_cast<std::size_t>(std::fmin(std::round(3 * positions->errors[i]), static_cast<double>(x.size())));
    for (std::size_t j = *own - std::min(*own, reach); j < std::min(*own + reach + 1, x.size()); ++j) {
      const double error = x->errors.empty() ? 0 : x->errors[j];
      errors[i] = std::fmax(errors[i], std::max(std::abs(args[0][j] - result[i]) / 3, j == *own ? error : 0));
    }
  }
  return errors;
}

std::vector<double> carried_errors(const Node& node, const std::vector<Numbers>& args, Numbers result) {
  if (only_moves_or_adds(node)) return moved_errors(node);
  if (node.kind == Kind::pick && !node.args[1]->errors.empty()) return errors_of_pick(node, args, result);
  if (node.kind == Kind::matmul) return errors_of_product(node, result.size());
  // Elements that meet in one result move one at a time, so that their effects cannot cancel.
  const bool elementwise = node.kind == Kind::map || node.kind == Kind::special || node.kind == Kind::pick;
  constexpr std::size_t most_moves = 1024;
  std::vector<double> errors(result.size());
  for (std::size_t k = 0; k < args.size(); ++k) {
    const std::size_t size = node.args[k]->errors.size();
    const std::size_t step = elementwise ? size : size / most_moves + 1;
    for (std::size_t first = 0; first < size; first += step) {
      add_effect(node, args, k, first, std::min(first + step, size), result, errors);
    }
  }
  return errors;
}

// `out` starts at 0, unless the node is a map.
void fold_into(const Node& node, std::span<const Numbers> args, std::span<double> out) {
  switch (node.kind) {
    case Kind::map: fold_map(node.op, args, out); break;
    case Kind::special: fold_special(*node.special, args, out); break;
    case Kind::gather:
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = args[0][(*node.index)[i]];
      break;
    case Kind::scatter_add:
      for (std::size_t i = 0; i < args[0].size(); ++i) out[(*node.index)[i]] += args[0][i];
      break;
    case Kind::reduce:
      for (std::size_t i = 0; i < out.size(); ++i) {
        const std::size_t width = args[0].size() / out.size();
        out[i] = reduce_run(node.op, args[0].subspan(i * width, width));
      }
      break;
    case Kind::cumsum: fold_cumsum(args[0], node.dimensions.rows, out); break;
    case Kind::concat:
      for (std::size_t k = 0; k < args.size(); ++k) std::ranges::copy(args[k], &out[(*node.index)[k]]);
      break;
    case Kind::pick:
      for (std::size_t i = 0; i < out.size(); ++i) {
        const auto position = position_within(args[1][i], args[0].size());
        out[i] = position ? args[0][*position] : is_missing(args[1][i]) ? missing : not_a_number;
      }
      break;
    case Kind::place:
      for (std::size_t i = 0; i < args[0].size(); ++i) {
        if (const auto position = position_within(args[1][i], out.size())) out[*position] += args[0][i];
      }
      break;
    case Kind::matmul: dense::multiply(args[0], args[1], node.dimensions, out); break;
    case Kind::cholesky: dense::cholesky(args[0], node.dimensions.rows, out); break;
    case Kind::trisolve: dense::solve_lower(args[0], args[1], node.dimensions, out); break;
    case Kind::custom: node.custom->evaluate(args, out); break;
    case Kind::constant:
    case Kind::unknown: break;
  }
}

}  // namespace

std::vector<double> fold_values(const Node& node, std::span<const Numbers> args) {
  std::vector<double> out(node.size);
  fold_into(node, args, out);
  return out;
}

Folder::Folder(std::span<const Expr> inputs, std::span<const Expr> outputs) {
  KeyMap<Numbers> places;
  for (const Expr& input : inputs) starts_.push_back(starts_.back() + input.size());
  inputs_.resize(starts_.back());
  for (std::size_t k = 0; k < inputs.size(); ++k) places[inputs[k].key()] = {input(k), inputs[k].size()};
  for (const Expr& node : topological(outputs)) {
    if (node.known()) places[node.key()] = node.values();
    if (node->args.empty()) continue;
    Work& work = work_.emplace_back(Work{node.get(), {}, std::vector<double>(node.size())});
    for (const Expr& arg : node->args) work.args.push_back(places.at(arg.key()));
    places[node.key()] = work.values;
  }
  for (const Expr& output : outputs) outputs_.push_back(places.at(output.key()));
}

void Folder::run() {
  for (Work& work : work_) {
    if (work.node->kind != Kind::map) std::ranges::fill(work.values, 0.0);
    fold_into(*work.node, work.args, work.values);
  }
}

Expr fold(const Node& node) {
  limits::check_array_size(static_cast<double>(node.size));
  std::vector<Numbers> args;
  bool inexact = false;
  for (const Expr& arg : node.args) {
    args.push_back(arg.values());
    inexact = inexact || !arg->errors.empty();
  }
  std::vector<double> values = fold_values(node, args);
  std::vector<double> errors = inexact ? carried_errors(node, args, values) : std::vector<double>();
  return Expr(std::move(values), std::move(errors));
}

}  // namespace bmod
