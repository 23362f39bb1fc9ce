#include "lang/graph/power_law.hpp"

#include <algorithm>

#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

std::shared_ptr<const Index> shared(Index columns) {
  if (std::ranges::all_of(columns, [&](std::uint32_t column) { return column == columns[0]; })) columns.resize(1);
  return std::make_shared<const Index>(std::move(columns));
}

// Terms can be added only where they hold the same element of the unknown.
std::shared_ptr<const Index> columns_of_sums(const Expr& node, const Index& terms) {
  Index columns(node.size());
  const auto target = [&](std::size_t i) { return node->index ? (*node->index)[i] : i / (terms.size() / node.size()); };
  for (std::size_t i = 0; i < terms.size(); ++i) columns[target(i)] = terms[i];
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (columns[target(i)] != terms[i]) return nullptr;
  }
  return shared(std::move(columns));
}

}  // namespace

PowerLawReader::PowerLawReader(const Expr& unknown)
    : unknown_(unknown), at_one_(unknown, broadcast(1.0, unknown.size())) {
  degrees_[unknown.key()] = {Degree::Kind::power, 1, shared(consecutive(unknown.size()))};
}

std::optional<PowerLaw> PowerLawReader::read(const Expr& e) {
  const auto is_new = [&](const Expr& node) { return unknown_.may_be_in(node) && !degrees_.contains(node.key()); };
  const auto is_other = [&](const Expr& node) { return degree(node).kind == Degree::Kind::other; };
  bool is_lost_in_scan = false;
  const auto degree_of = [&](const Expr& root) {
    for (const Expr& node : is_new(root) ? topological({&root, 1}, is_new) : std::vector<Expr>()) {
      if (is_new(node)) degrees_[node.key()] = derive(node);
      is_lost_in_scan =
          is_lost_in_scan || (as_scan(node) && is_other(node) && std::ranges::none_of(node->args, is_other));
    }
    return degree(root);
  };
  constexpr std::size_t most_steps = 2000;  // where the power changes from step to step, more would overflow
  Degree found = degree_of(e);
  if (is_lost_in_scan) found = degree_of(with_scans_unrolled({e}, unknown_, most_steps)[0]);
  if (found.kind != Degree::Kind::power) return std::nullopt;
  return PowerLaw{at_one_(e), *found.columns, found.power};
}

const PowerLawReader::Degree& PowerLawReader::degree(const Expr& node) const {
  static const Degree free;
  const auto found = degrees_.find(node.key());
  return found == degrees_.end() ? free : found->second;
}

PowerLawReader::Degree PowerLawReader::derive(const Expr& node) const {
  Degree::Kind worst = Degree::Kind::free;
  for (const Expr& arg : node->args) worst = std::max(worst, degree(arg).kind);
  if (worst != Degree::Kind::power) return {worst};
  const std::optional<double> power = power_of(node);
  const std::shared_ptr<const Index> columns = power ? columns_of(node) : nullptr;
  return columns ? Degree{Degree::Kind::power, *power, columns} : Degree{Degree::Kind::other};
}

// Zero is a multiple of every power.
std::optional<double> PowerLawReader::shared_power(std::span<const Expr> args) const {
  std::optional<double> power;
  for (const Expr& arg : args) {
    if (arg.is_all(0)) continue;
    if (power && *power != degree(arg).power) return std::nullopt;
    power = degree(arg).power;
  }
  return power;
}

std::optional<double> PowerLawReader::power_of(const Expr& node) const {
  const double first = degree(node.arg(0)).power, last = degree(node->args.back()).power;
  switch (node->kind) {
    case Kind::gather:
    case Kind::scatter_add:
    case Kind::cumsum: return first;
    case Kind::concat: return shared_power(node->args);
    case Kind::reduce: return node->op == Op::add ? std::optional(first) : std::nullopt;
    case Kind::matmul: return first + last;
    case Kind::cholesky: return first / 2;
    case Kind::trisolve: return last - first;
    case Kind::map: break;
    case Kind::custom: {
      const auto varies = [&](const Expr& arg) { return degree(arg).kind != Degree::Kind::free; };
      if (!as_scan(node) || !as_scan(node)->is_homogeneous(node, [&](std::size_t k) { return varies(node.arg(k)); }))
        return std::nullopt;
      std::vector<Expr> terms;
      std::ranges::copy_if(node->args, std::back_inserter(terms), varies);
      return shared_power(terms);
    }
    default: return std::nullopt;
  }
  switch (node->op) {
    case Op::negate:
    case Op::abs: return first;
    case Op::square: return 2 * first;
    case Op::sqrt: return first / 2;
    case Op::add:
    case Op::subtract: return shared_power(node->args);
    case Op::multiply:
    case Op::times_or_zero: return first + last;
    case Op::divide: return first - last;
    case Op::power:
      if (!node.arg(1).known() || !node.arg(1).is_all(node.arg(1).value())) return std::nullopt;
      return first * node.arg(1).value();
    case Op::select:
      if (degree(node.arg(0)).kind != Degree::Kind::free) return std::nullopt;
      return shared_power(std::span(node->args).subspan(1));
    default: return std::nullopt;
  }
}

std::shared_ptr<const Index> PowerLawReader::columns_of(const Expr& node) const {
  std::shared_ptr<const Index> common;
  bool alike = true;
  for (const Expr& arg : node->args) {
    const std::shared_ptr<const Index>& columns = degree(arg).columns;
    if (!common) common = columns;
    alike = alike && (!columns || columns == common || *columns == *common);
  }
  if (alike && (common->size() == 1 || node->kind == Kind::map)) return common;
  if (node->kind == Kind::scatter_add || node->kind == Kind::reduce) return columns_of_sums(node, *common);
  Index moved;
  if (node->kind == Kind::gather) {
    for (const std::uint32_t i : *node->index) moved.push_back((*common)[i]);
  } else if (node->kind == Kind::concat) {
    for (const Expr& piece : node->args) {
      const Index& columns = degree(piece).columns ? *degree(piece).columns : *common;
      for (std::size_t i = 0; i < piece.size(); ++i) moved.push_back(columns[i % columns.size()]);
    }
  }
  return moved.empty() ? nullptr : shared(std::move(moved));
}

}  // namespace bmod
