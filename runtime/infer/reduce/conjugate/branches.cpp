#include "runtime/infer/reduce/conjugate/branches.hpp"

#include <algorithm>
#include <map>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod::conjugate {
namespace {

constexpr int most_depth = 8;            // of the elementwise operations above a fork
constexpr std::size_t most_copies = 64;  // of a likelihood whose branch is unknown

bool is_elementwise(const Dist& dist) {
  return dist.width == 1 && std::ranges::all_of(dist.args, [](const DistArgument& arg) { return arg.width == 1; }) &&
         std::ranges::all_of(dist.parts,
                             [&](const Dist& part) { return part.count <= dist.count && is_elementwise(part); });
}

// Moves gathers below elementwise operations, where they can drop the pieces and branches that they do not reach.
Expr pushed_down(const Expr& e, int depth = most_depth) {
  const bool is_gather = e->kind == Kind::gather && e.arg(0).size() > 1;
  const Expr& operation = is_gather ? e.arg(0) : e;
  if (depth == 0 || operation->kind != Kind::map || operation.size() == 1) return e;
  std::vector<Expr> args;
  bool changed = is_gather;
  for (const Expr& arg : operation->args) {
    args.push_back(pushed_down(is_gather && arg.size() > 1 ? gather(arg, e->index) : arg, depth - 1));
    changed = changed || args.back().key() != arg.key();
  }
  return changed ? broadcast(rebuild(operation, std::move(args)), e.size()) : e;
}

Expr replaced(const Expr& e, const Expr& fork, const Expr& branch, int depth = most_depth) {
  if (e.key() == fork.key()) return broadcast(branch, e.size());
  if (depth == 0 || e->kind != Kind::map) return e;
  std::vector<Expr> args;
  for (const Expr& arg : e->args) args.push_back(replaced(arg, fork, branch, depth - 1));
  return broadcast(rebuild(e, std::move(args)), e.size());
}

class Splitter {
 public:
  Splitter(const Expr& unknown, Branches& branches) : unknown_(unknown), branches_(branches) {}

  void split(const Use& use, int depth) {
    const std::vector<Expr> parameters = use.term.dist.expressions();
    if (std::ranges::none_of(parameters, [&](const Expr& e) { return depends_on(e, unknown_); })) {
      return branches_.without.push_back(use);
    }
    for (const Expr& parameter : parameters) {
      const Expr fork = depth > 0 ? find_fork(parameter, most_depth) : Expr();
      if (!fork) continue;
      for (const Use& piece : pieces(use, fork)) split(piece, depth - 1);
      return;
    }
    branches_.with.push_back(use);
  }

 private:
  static std::size_t options(const Expr& fork) { return fork->kind == Kind::pick ? fork.arg(0).size() : 2; }

  // Some rows of an elementwise result, in which a fork may lie.
  static bool is_selection(const Expr& e) {
    return e->kind == Kind::gather && e.arg(0)->kind == Kind::map && e.arg(0).size() > 1;
  }

  bool is_fork(const Expr& e) const {
    if (e->kind == Kind::concat || (e->kind == Kind::gather && e.arg(0)->kind == Kind::concat)) return true;
    if (!e.is(Op::select) && e->kind != Kind::pick) return false;
    const Expr& choice = e.arg(e->kind == Kind::pick ? 1 : 0);
    return (choice.known() && e.is(Op::select)) ||
           (copies_ + options(e) <= most_copies && !depends_on(choice, unknown_));
  }

  Expr find_fork(const Expr& e, int depth) const {
    if (!depends_on(e, unknown_)) return {};
    if (is_fork(e) || (is_selection(e) && depth > 0 && find_fork(e.arg(0), depth - 1))) return e;
    for (std::size_t k = 0; k < e->args.size() && e->kind == Kind::map && depth > 0; ++k) {
      if (Expr fork = find_fork(e.arg(k), depth - 1)) return fork;
    }
    return {};
  }

  std::vector<Use> pieces(const Use& use, const Expr& fork) {
    if (is_selection(fork)) {
      Use opened = use;
      opened.term.dist = use.term.dist.rewritten([&](const Expr& e) { return replaced(e, fork, pushed_down(fork)); });
      return {opened};
    }
    const bool is_unknown = fork->kind == Kind::pick || (fork.is(Op::select) && !fork.arg(0).known());
    return is_unknown ? weighted_copies(use, fork) : by_rows(use, fork);
  }

  static std::size_t branch_of_row(const Expr& fork, std::uint32_t row) {
    if (fork.is(Op::select)) return fork.arg(0).value(row) != 0 ? 1 : 0;
    const bool is_gather = fork->kind == Kind::gather;
    const Index& starts = *(is_gather ? fork.arg(0) : fork)->index;
    return std::ranges::upper_bound(starts, is_gather ? (*fork->index)[row] : row) - starts.begin();
  }

  static std::vector<Use> by_rows(const Use& use, const Expr& fork) {
    std::map<std::size_t, Index> groups;
    for (std::uint32_t row = 0; row < use.term.dist.count; ++row) groups[branch_of_row(fork, row)].push_back(row);
    std::vector<Use> pieces;
    for (const auto& [branch, rows] : groups) {
      Use& piece = pieces.emplace_back(use);
      piece.term.dist = use.term.dist.take(rows).rewritten([](const Expr& e) { return pushed_down(e); });
      piece.term.value = gather(use.term.value, rows);
      if (use.weight.size() > 1) piece.weight = gather(use.weight, rows);
    }
    return pieces;
  }

  std::vector<Use> weighted_copies(const Use& use, const Expr& fork) {
    std::vector<Use> copies(options(fork), use);
    copies_ += copies.size();
    for (std::size_t k = 0; k < copies.size(); ++k) {
      const bool is_pick = fork->kind == Kind::pick;
      const Expr taken = is_pick  ? equal(fork.arg(1), static_cast<double>(k))
                         : k == 0 ? not_equal(fork.arg(0), 0)
                                  : equal(fork.arg(0), 0);
      const Expr branch = is_pick ? element(fork.arg(0), k) : fork.arg(k + 1);
      copies[k].weight = use.weight * taken;
      copies[k].term.dist = use.term.dist.rewritten([&](const Expr& e) { return replaced(e, fork, branch); });
    }
    return copies;
  }

  const Expr& unknown_;
  Branches& branches_;
  std::size_t copies_ = 0;
};

}  // namespace

void split_branches(const Use& use, const Expr& unknown, Branches& branches) {
  const bool can_split = use.is_observation() && is_elementwise(use.term.dist) && !depends_on(use.weight, unknown);
  if (!can_split) return branches.with.push_back(use);
  Splitter(unknown, branches).split(use, most_depth);
}

}  // namespace bmod::conjugate
