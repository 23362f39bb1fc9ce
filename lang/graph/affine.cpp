#include "lang/graph/affine.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "lang/base/interrupt.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/sparse.hpp"

namespace bmod {
namespace {

// What one node is. With no `linear` part it is free of the unknowns; with no offset either, it is not affine.
struct Form {
  Expr offset;  // of the node's size, or 1
  std::shared_ptr<const Sparse> linear;
};

// The forms may together hold this many entries, and so many more for each number in the graph that was read.
constexpr std::size_t free_entries = 4'000'000, entries_per_number = 32;

bool is_sum(const Expr& node) { return node.is(Op::add) || node.is(Op::subtract); }

// The node with the unknowns at 0. A product with 0 is 0 outright, so that it does not seem to depend on its factor.
Expr offset_of(const Expr& node, const std::vector<Form>& args) {
  const auto varies = [&](std::size_t k) { return args[k].linear != nullptr; };
  const auto is_zero = [&](std::size_t k) { return !(varies(k) || is_term_of(node, k)) || args[k].offset.is_all(0); };
  const Scan* scan = as_scan(node);
  if (std::ranges::all_of(consecutive(args.size()), is_zero) && (!scan || scan->is_homogeneous(node, varies)))
    return 0.0;
  if (node->kind == Kind::gather && args[0].offset.size() == 1) return args[0].offset;
  std::vector<Expr> offsets;
  for (std::size_t k = 0; k < args.size(); ++k) {
    offsets.push_back(node->kind == Kind::map ? args[k].offset : broadcast(args[k].offset, node.arg(k).size()));
  }
  return rebuild(node, std::move(offsets));
}

// Builds the linear part of a node from those of its arguments. It gives nothing past `room` entries.
class LinearStep {
 public:
  using Result = std::optional<Sparse>;

  LinearStep(const Expr& node, const std::vector<Form>& args, std::size_t room)
      : node_(node), args_(args), room_(room), size_(node.size()) {}

  Result build() const {
    const Sparse* first = args_[0].linear.get();
    switch (node_->kind) {
      case Kind::gather: return take_rows(*first, *node_->index, room_);
      case Kind::scatter_add: return add_rows(*first, *node_->index, size_);
      case Kind::reduce: return add_rows(*first, runs(first->rows(), first->rows() / size_), size_);
      case Kind::cumsum: return running_sums(*first);
      case Kind::concat: return joined();
      case Kind::pick: return picked(*first);
      case Kind::matmul: return product();
      case Kind::trisolve: return solution();
      case Kind::custom: return scanned(*as_scan(node_));
      default: return elementwise();
    }
  }

 private:
  static Index runs(std::size_t count, std::size_t width) {
    Index run(count);
    for (std::size_t i = 0; i < count; ++i) run[i] = i / width;
    return run;
  }

  Result stretched(std::size_t k) const {
    if (!args_[k].linear) return Sparse::zero(size_);
    return args_[k].linear->rows() == size_ ? *args_[k].linear : take_rows(*args_[k].linear, Index(size_), room_);
  }

  // The operation itself, on the coefficients of argument k and the elements of the others that they meet.
  Result applied_to(std::size_t k) const {
    Result result = stretched(k);
    if (!result || result->entries() == 0) return result;
    std::vector<Expr> args;
    for (std::size_t j = 0; j < args_.size(); ++j) {
      const Expr& arg = node_.arg(j);
      const bool is_other_branch = node_.is(Op::select) && j > 0;
      args.push_back(j == k            ? result->values
                     : is_other_branch ? 0.0
                     : arg.size() == 1 ? arg
                                       : gather(arg, result->row_index()));
    }
    result->values = rebuild(node_, std::move(args));
    return result;
  }

  Result elementwise() const {
    if (!node_.is(Op::select)) return applied_to(args_[0].linear ? 0 : 1);
    const Result then = applied_to(1), otherwise = applied_to(2);
    return then && otherwise ? Result(add(std::array{&*then, &*otherwise})) : std::nullopt;
  }

  Result joined() const {
    std::vector<Sparse> blanks;
    blanks.reserve(args_.size());
    std::vector<const Sparse*> pieces;
    for (std::size_t k = 0; k < args_.size(); ++k) {
      pieces.push_back(args_[k].linear ? args_[k].linear.get()
                                       : &blanks.emplace_back(Sparse::zero(node_.arg(k).size())));
    }
    return stack(pieces);
  }

  Result running_sums(const Sparse& terms) const {
    const std::size_t width = size_ / node_->dimensions.rows;
    return mix_rows(terms, size_, 1.0, room_, [&](std::size_t row, Mixture& mixture) {
      for (std::size_t i = row - row % width; i <= row; ++i) mixture.push_back({i, 0});
    });
  }

  Result picked(const Sparse& table) const {
    const std::size_t options = table.rows();
    if (size_ * options > room_) return std::nullopt;
    const Index positions = consecutive(options);
    const Expr numbers(std::vector<double>(positions.begin(), positions.end()));
    const Expr chosen = equal(repeat_each(node_.arg(1), options), tile(numbers, size_));
    return mix_rows(table, size_, chosen, room_, [&](std::size_t row, Mixture& mixture) {
      for (std::size_t k = 0; k < options; ++k) mixture.push_back({k, row * options + k});
    });
  }

  // The operation on a long vector whose coefficients fill their columns is the same one on a matrix of those.
  Result on_full_columns() const {
    constexpr std::size_t least_rows = 32;
    const Sparse* vector = args_[1].linear.get();
    Dimensions d = node_->dimensions;
    if (!vector || d.columns != 1 || vector->rows() < least_rows) return {};
    Index used = vector->columns;
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    const std::size_t count = used.size();
    if (count == 0 || 4 * vector->entries() < count * vector->rows() || count * size_ > room_) return {};
    Index cells = vector->row_index();
    for (std::size_t k = 0; k < cells.size(); ++k)
      cells[k] = cells[k] * count + (std::ranges::lower_bound(used, vector->columns[k]) - used.begin());
    const Expr matrix = scatter_add(vector->values, std::move(cells), vector->rows() * count);
    d.columns = count;
    d.transpose_right = false;
    return filling(used, node_->kind == Kind::matmul ? matmul(node_.arg(0), matrix, d)
                                                     : trisolve(node_.arg(0), matrix, d.rows, d.transpose_left));
  }

  // Every row has these columns.
  Sparse filling(const Index& used, Expr values) const {
    Sparse full{.values = std::move(values)};
    for (std::size_t row = 0; row < size_; ++row) {
      full.columns.insert(full.columns.end(), used.begin(), used.end());
      full.starts.push_back(full.entries());
    }
    return add(std::array<const Sparse*, 1>{&full});  // which leaves out the zeros
  }

  Result product() const {
    if (Result full = on_full_columns()) return full;
    const Dimensions& d = node_->dimensions;
    const bool on_left = args_[0].linear != nullptr;
    return mix_rows(*args_[on_left ? 0 : 1].linear, size_, node_.arg(on_left ? 1 : 0), room_,
                    [&](std::size_t cell, Mixture& mixture) {
                      const std::size_t i = cell / d.columns, j = cell % d.columns;
                      for (std::size_t k = 0; k < d.inner; ++k) {
                        const std::size_t left = d.left_at(i, k);
                        const std::size_t right = d.right_at(k, j);
                        mixture.push_back(on_left ? Share{left, right} : Share{right, left});
                      }
                    });
  }

  Result solution() const {
    if (Result full = on_full_columns()) return full;
    const Dimensions& d = node_->dimensions;
    const std::size_t n = d.rows;
    const Expr inverse = trisolve(node_.arg(0), diagonal_matrix(broadcast(1.0, n)), n, d.transpose_left);
    return mix_rows(*args_[1].linear, size_, inverse, room_, [&](std::size_t cell, Mixture& mixture) {
      const std::size_t i = cell / d.columns, j = cell % d.columns;
      for (std::size_t k = d.transpose_left ? i : 0; k < (d.transpose_left ? n : i + 1); ++k) {
        mixture.push_back({k * d.columns + j, i * n + k});
      }
    });
  }

  // The coefficients of each column follow a recurrence of their own. That suits a few columns, which fill most rows.
  Result scanned(const Scan& scan) const {
    constexpr std::size_t most_columns = 64, fewest_steps_a_column = 8;
    std::set<std::uint32_t> used;
    for (const Form& arg : args_) {
      if (arg.linear) used.insert(arg.linear->columns.begin(), arg.linear->columns.end());
    }
    const std::size_t count = used.size(), steps = scan.body().steps;
    if (count > std::min(most_columns, steps / fewest_steps_a_column) || count * size_ > room_) return std::nullopt;
    const auto linear = scan.linear_part(node_, [&](std::size_t k) { return args_[k].linear != nullptr; });
    std::vector<Expr> columns;
    for (const std::uint32_t column : used) {
      std::vector<Expr> args = node_->args;
      for (std::size_t k = 0; k < args.size(); ++k) {
        if (args_[k].linear) {
          args[k] = column_of(*args_[k].linear, column);
        } else if (is_term_of(node_, k)) {
          args[k] = broadcast(0.0, args[k].size());
        }
      }
      columns.push_back(linear->on(std::move(args), steps));
    }
    return filling({used.begin(), used.end()}, transpose(concat(std::move(columns)), count, size_));
  }

  static Expr column_of(const Sparse& matrix, std::uint32_t column) {
    const Index all_rows = matrix.row_index();
    Index entries, rows;
    for (std::uint32_t entry = 0; entry < matrix.entries(); ++entry) {
      if (matrix.columns[entry] != column) continue;
      entries.push_back(entry);
      rows.push_back(all_rows[entry]);
    }
    return scatter_add(gather(matrix.values, std::move(entries)), std::move(rows), matrix.rows());
  }

  const Expr& node_;
  const std::vector<Form>& args_;
  std::size_t room_, size_;
};

}  // namespace

bool is_linear_in(const Expr& node, const std::function<bool(std::size_t)>& argument_varies) {
  const auto is_free = [&](std::size_t k) { return !argument_varies(k); };
  switch (node->kind) {
    case Kind::gather:
    case Kind::scatter_add:
    case Kind::cumsum:
    case Kind::concat: return true;
    case Kind::reduce: return node->op == Op::add;
    case Kind::pick: return is_free(1);
    case Kind::matmul: return is_free(0) || is_free(1);
    case Kind::trisolve: return is_free(0);
    case Kind::custom: return as_scan(node) != nullptr && as_scan(node)->linear_part(node, argument_varies) != nullptr;
    default: break;
  }
  if (node.is(Op::multiply) || node.is(Op::times_or_zero)) return is_free(0) || is_free(1);
  return is_sum(node) || node.is(Op::negate) || (node.is(Op::divide) && is_free(1)) ||
         (node.is(Op::select) && is_free(0));
}

bool is_term_of(const Expr& node, std::size_t k) {
  if (const Scan* scan = as_scan(node)) return k < scan->states();
  return is_sum(node) || node->kind == Kind::concat || (node.is(Op::select) && k > 0);
}

struct AffineReader::State {
  bool is_new(const Expr& node) const { return unknowns.may_be_in(node) && !forms.contains(node.key()); }

  Form form_of(const Expr& node) const {
    const auto found = forms.find(node.key());
    return found == forms.end() ? Form{node} : found->second;
  }

  void read_all(const Expr& root) {
    const std::vector<Expr> nodes = topological({&root, 1}, [&](const Expr& node) { return is_new(node); });
    // A sum of many terms is read at once: a form for each partial sum would take quadratic room.
    KeyMap<std::size_t> demand{{root.key(), 2}};
    for (const Expr& node : nodes) {
      for (std::size_t k = 0; k < node->args.size() && is_new(node); ++k) {
        if (is_sum(node.arg(k))) demand[node.arg(k).key()] += is_sum(node) ? 1 : 2;
      }
    }
    for (const Expr& node : nodes) {
      if (!is_new(node) || (is_sum(node) && demand[node.key()] == 1)) continue;
      poll_interrupt();
      room += entries_per_number * node.size();
      forms[node.key()] = node->kind == Kind::unknown ? read_unknown(node)
                          : is_sum(node)              ? read_sum(node)
                                                      : read_step(node);
    }
  }

  Form kept(Expr offset, std::optional<Sparse> linear) {
    if (!linear || linear->entries() > room) return {};
    room -= linear->entries();
    return {std::move(offset), std::make_shared<const Sparse>(std::move(*linear))};
  }

  Form read_unknown(const Expr& node) {
    const auto start = starts.find(node.key());
    if (start == starts.end()) return {node};
    const std::size_t n = node.size();
    return kept(0.0, Sparse{consecutive(n + 1), consecutive(n, start->second), Expr(std::vector<double>(n, 1))});
  }

  Form read_step(const Expr& node) {
    std::vector<Form> args;
    for (const Expr& arg : node->args) {
      args.push_back(form_of(arg));
      if (!args.back().offset) return {};
      if (arg.known()) room += 4 * arg.size();
    }
    if (std::ranges::none_of(args, [](const Form& arg) { return arg.linear != nullptr; })) return {node};
    if (!is_linear_in(node, [&](std::size_t k) { return args[k].linear != nullptr; })) return {};
    std::optional<Sparse> linear = LinearStep(node, args, room).build();
    const Scan* scan = as_scan(node);
    if (linear || !scan) return kept(offset_of(node, args), std::move(linear));
    if (scan->body().steps > Scan::longest_unrolled) return {};
    const Expr unrolled = scan->unrolled(node->args, scan->body().steps);
    read_all(unrolled);
    return form_of(unrolled);
  }

  Form read_sum(const Expr& node) {
    Expr offset = 0.0;
    std::vector<std::shared_ptr<const Sparse>> terms;
    for (std::vector<std::pair<Expr, bool>> pending{{node, false}}; !pending.empty();) {
      const auto [term, negated] = std::move(pending.back());
      pending.pop_back();
      if (is_sum(term) && is_new(term)) {
        pending.emplace_back(term.arg(1), negated != term.is(Op::subtract));
        pending.emplace_back(term.arg(0), negated);
        continue;
      }
      const Form form = form_of(term);
      if (!form.offset) return {};
      if (!form.offset.is_all(0)) offset = negated ? offset - form.offset : offset + form.offset;
      if (!form.linear) continue;
      terms.push_back(form.linear);
      if (!negated && term.size() == node.size()) continue;
      std::optional<Sparse> changed =
          term.size() == node.size() ? *form.linear : take_rows(*form.linear, Index(node.size()), room);
      if (!changed) return {};
      if (negated) changed->values = -changed->values;
      terms.back() = std::make_shared<const Sparse>(std::move(*changed));
    }
    if (terms.size() <= 1) return terms.empty() ? Form{node} : Form{offset, terms[0]};
    std::vector<const Sparse*> addends;
    for (const auto& term : terms) addends.push_back(term.get());
    return kept(offset, add(addends));
  }

  UnknownSet unknowns;
  KeyMap<std::size_t> starts;  // each unknown's first column
  KeyMap<Form> forms;
  std::size_t room = free_entries;
};

AffineReader::AffineReader(std::span<const Expr> unknowns) : state_(std::make_unique<State>()) {
  std::size_t column = 0;
  for (const Expr& unknown : unknowns) {
    state_->unknowns.insert(unknown);
    state_->starts.emplace(unknown.key(), column);
    column += unknown.size();
  }
}

AffineReader::~AffineReader() = default;

bool AffineReader::accepts(const Expr& e) {
  if (state_->is_new(e)) state_->read_all(e);
  return static_cast<bool>(state_->form_of(e).offset);
}

std::optional<SparseAffine> AffineReader::read_sparse(const Expr& e) {
  if (!accepts(e)) return std::nullopt;
  const Form form = state_->form_of(e);
  return SparseAffine{form.offset, form.linear ? form.linear : std::make_shared<const Sparse>(Sparse::zero(e.size()))};
}

std::optional<Affine> AffineReader::read(const Expr& e) {
  const std::optional<SparseAffine> form = read_sparse(e);
  if (!form) return std::nullopt;
  return Affine{broadcast(form->offset, e.size()), form->linear->row_index(), form->linear->columns,
                form->linear->values};
}

}  // namespace bmod
