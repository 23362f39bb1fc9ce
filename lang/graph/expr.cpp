#include "lang/graph/expr.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "lang/base/run.hpp"
#include "lang/graph/fold.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/known_logs.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/bounds.hpp"

namespace bmod {
namespace {

using Draft = std::shared_ptr<Node>;

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

// Four streams, so that hashing a long array is not one chain of multiplications. The bulk of a very long one gets the
// lighter round of XXH64.
template <typename T, typename Bits>
Key key_of_array(std::span<const T> items, Bits bits) {
  std::array<Key, 4> streams{1, 2, 3, 4};
  constexpr std::size_t mixed_in_full = 1024;
  const auto stirred = [&](Key stream, T item) {
    const Key word = bits(item);  // of a round number only the high half varies, which no product carries down
    return std::rotl(stream + (word ^ (word >> 32)) * 0xC2B2AE3D27D4EB4F, 31) * 0x9E3779B185EBCA87;
  };
  std::size_t i = 0;
  for (; i + mixed_in_full < items.size(); i += 4) {
    streams = {stirred(streams[0], items[i]), stirred(streams[1], items[i + 1]), stirred(streams[2], items[i + 2]),
               stirred(streams[3], items[i + 3])};
  }
  for (; i + 4 <= items.size(); i += 4) {
    streams = {combine(streams[0], bits(items[i])), combine(streams[1], bits(items[i + 1])),
               combine(streams[2], bits(items[i + 2])), combine(streams[3], bits(items[i + 3]))};
  }
  for (; i < items.size(); ++i) streams[i % 4] = combine(streams[i % 4], bits(items[i]));
  return items.size() == 1 ? streams[0] : combine(combine(streams[0], streams[1]), combine(streams[2], streams[3]));
}

struct Contents {
  Key key = 0;
  Range range{infinity, -infinity, true};
  bool holds_nan = false;
};

// A stretch at a time, so that a long array comes from memory once.
Contents contents_of(std::span<const double> values) {
  constexpr std::size_t stretch = 1 << 15;
  if (values.size() <= stretch) {
    const auto is_whole = [](double x) {
      return !(std::abs(x) < largest_count) || x == static_cast<double>(static_cast<std::int64_t>(x));
    };
    const auto [low, high] = bounds_of(values);
    return {key_of_array(values, [](double value) { return std::bit_cast<Key>(value); }),
            {low, high, std::ranges::all_of(values, is_whole)},
            std::isnan(std::reduce(values.begin(), values.end())) &&
                std::ranges::any_of(values, [](double x) { return std::isnan(x); })};
  }
  std::vector<Contents> parts((values.size() + stretch - 1) / stretch);
  for_each_stretch(parts.size(), [&](std::size_t k) {
    parts[k] = contents_of(values.subspan(k * stretch, std::min(stretch, values.size() - k * stretch)));
  });
  Contents all;
  for (const Contents& part : parts)
    all = {combine(all.key, part.key), hull(all.range, part.range), all.holds_nan || part.holds_nan};
  return all;
}

// The range of a sum of between `fewest` and `most` such numbers.
Range range_of_sum(Range term, std::size_t fewest, std::size_t most) {
  return range_of(Op::multiply, term, {static_cast<double>(fewest), static_cast<double>(most), true});
}

Range range_of_reduction(Op op, Range term, std::size_t width) {
  if (op == Op::add) return range_of_sum(term, width, width);
  if (op == Op::logaddexp) return {term.low, term.high + std::log(static_cast<double>(width))};
  if (op != Op::multiply) return term;
  return term.low < 0 ? Range{.whole = term.whole} : Range{0, term.high <= 1 ? 1 : infinity, term.whole};
}

Range range_of_node(const Node& node) {
  const auto arg = [&](std::size_t k) { return k < node.args.size() ? node.args[k].range() : Range{}; };
  switch (node.kind) {
    case Kind::map: return range_of(node.op, arg(0), arg(1), arg(2));
    case Kind::special: return node.special->range;
    case Kind::gather:
      if (const Scan* scan = as_scan(node.args[0]))
        return scan->range(std::ranges::min(*node.index), std::ranges::max(*node.index));
      [[fallthrough]];
    case Kind::pick: return arg(0);
    case Kind::custom: {
      const Scan* scan = as_scan(node);
      return scan != nullptr ? scan->range(0, node.size - 1) : Range{};
    }
    case Kind::scatter_add:
    case Kind::place: return range_of_sum(arg(0), 0, node.args[0].size());
    case Kind::cumsum: return range_of_sum(arg(0), 1, node.size / node.dimensions.rows);
    case Kind::reduce: return range_of_reduction(node.op, arg(0), node.args[0].size() / node.size);
    case Kind::matmul:
      return range_of_sum(range_of(Op::multiply, arg(0), arg(1)), node.dimensions.inner, node.dimensions.inner);
    case Kind::concat: {
      Range range = arg(0);
      for (const Expr& piece : node.args) range = hull(range, piece.range());
      return range;
    }
    default: return {};
  }
}

Key key_of_node(const Node& node) {
  const Dimensions& d = node.dimensions;
  const Key flags = (d.transpose_left ? 1 : 0) | (d.transpose_right ? 2 : 0);
  Key key = combine(static_cast<Key>(node.kind) << 16 | static_cast<Key>(node.op) << 8 | flags, node.size);
  for (const Expr& arg : node.args) key = combine(key, arg.key());
  if (d.rows != 0) key = combine(combine(key, d.rows), d.inner);
  if (node.index) key = combine(key, key_of_array(std::span(*node.index), [](std::uint32_t i) { return i; }));
  if (node.special) key = combine(key, key_of(node.special->name));
  if (node.custom) key = combine(key, node.custom->key());
  return key;
}

Draft draft(Kind kind, std::size_t size, std::vector<Expr> args) {
  auto node = std::make_shared<Node>();
  node->kind = kind;
  node->size = size;
  node->args = std::move(args);
  return node;
}

bool all_known(std::span<const Expr> args) {
  return std::all_of(args.begin(), args.end(), [](const Expr& arg) { return arg.known(); });
}

Expr finish(Draft node) {
  if (node->size == 0) return Expr(std::vector<double>());
  if (all_known(node->args)) return with_known_logs(*node, fold(*node));
  for (const Expr& arg : node->args) node->unknown_mask |= arg->unknown_mask;
  node->key = key_of_node(*node);
  node->range = range_of_node(*node);
  return Expr(std::shared_ptr<const Node>(std::move(node)));
}

std::size_t common_size(std::span<const Expr> args) {
  std::size_t size = 1;
  for (const Expr& arg : args) {
    require(arg.size() == 1 || size == 1 || arg.size() == size, "elementwise arguments differ in size");
    if (arg.size() != 1) size = arg.size();
  }
  return size;
}

// Arguments that repeat one number become that number, so that work on them is done once.
void shrink_repeats(std::vector<Expr>& args) {
  for (Expr& arg : args) {
    if (arg->kind == Kind::gather && arg.arg(0).size() == 1) arg = Expr(arg.arg(0));
    if (arg.size() > 1 && arg.known() && arg.is_all(arg.value()) && arg->errors.empty()) arg = arg.value();
  }
}

// An operation that a known argument makes trivial.
Expr shortcut(Op op, std::span<const Expr> args) {
  const Expr &a = args.front(), &b = args[args.size() > 1 ? 1 : 0];
  switch (op) {
    case Op::negate: return a.is(Op::negate) ? a.arg(0) : Expr();
    case Op::add: return a.is_all(0) ? b : b.is_all(0) ? a : Expr();
    case Op::subtract: return b.is_all(0) ? a : a.is_all(0) ? -b : Expr();
    case Op::multiply: return a.is_all(1) ? b : b.is_all(1) ? a : a.is_all(-1) ? -b : b.is_all(-1) ? -a : Expr();
    case Op::divide: return b.is_all(1) ? a : Expr();
    case Op::power: return b.is_all(1) ? a : b.is_all(2) ? square(a) : b.is_all(0.5) ? sqrt(a) : Expr();
    case Op::logaddexp: return a.is_all(-infinity) ? b : b.is_all(-infinity) ? a : Expr();
    case Op::times_or_zero:
      if (a.is_all(0)) return 0.0;
      return a.known() && std::count(a.values().begin(), a.values().end(), 0.0) == 0 ? a * b : Expr();
    case Op::logical_and:
    case Op::logical_or: {
      if (!a.known() && !b.known()) return {};
      const Expr &settled = a.known() ? a : b, &other = a.known() ? b : a;
      const double deciding = op == Op::logical_or ? 1 : 0;
      if (settled.is_all(deciding)) return deciding;
      const Range range = other.range();
      return settled.is_all(1 - deciding) && range.whole && range.low >= 0 && range.high <= 1 ? other : Expr();
    }
    case Op::select:
      if (a.is_all(0)) return args[2];
      return a.is_all(1) || (!b.known() && b.key() == args[2].key()) ? b : Expr();
    default: return {};
  }
}

bool is_identity(const Index& index, std::size_t size) {
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (index[i] != i) return false;
  }
  return index.size() == size;
}

// Drops the pieces that the index does not touch, so that a result depends on no more than it uses.
Expr gather_from_pieces(const Expr& x, const Index& index) {
  const Index& starts = *x->index;
  Index piece_of(index.size());
  for (std::size_t i = 0; i < index.size(); ++i) {
    piece_of[i] = std::upper_bound(starts.begin(), starts.end(), index[i]) - starts.begin() - 1;
  }
  Index used = piece_of;
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  if (used.size() == starts.size()) return {};

  std::vector<Expr> pieces;
  Index new_starts, positions(index.size());
  for (const std::uint32_t piece : used) {
    new_starts.push_back(pieces.empty() ? 0 : new_starts.back() + pieces.back().size());
    pieces.push_back(x.arg(piece));
  }
  for (std::size_t i = 0; i < index.size(); ++i) {
    const std::size_t rank = std::lower_bound(used.begin(), used.end(), piece_of[i]) - used.begin();
    positions[i] = new_starts[rank] + index[i] - starts[piece_of[i]];
  }
  return gather(concat(std::move(pieces)), std::move(positions));
}

// Pieces that all come from one array are one gather.
Expr join_gathers(std::span<const Expr> pieces) {
  const auto source = [](const Expr& piece) { return piece->kind == Kind::gather ? piece.arg(0) : piece; };
  const auto shares_source = [&](const Expr& piece) { return source(piece).key() == source(pieces[0]).key(); };
  if (pieces[0].known() || !std::all_of(pieces.begin(), pieces.end(), shares_source)) return {};
  Index index;
  for (const Expr& piece : pieces) {
    const Index positions = piece->kind == Kind::gather ? *piece->index : consecutive(piece.size());
    index.insert(index.end(), positions.begin(), positions.end());
  }
  return gather(source(pieces[0]), std::move(index));
}

Expr with_dimensions(Draft node, Dimensions dimensions) {
  node->dimensions = dimensions;
  return finish(std::move(node));
}

}  // namespace

Node::~Node() {
  std::vector<Expr> pending = std::move(args);
  while (!pending.empty()) {
    const Expr last = std::move(pending.back());
    pending.pop_back();
    if (last.node_.use_count() != 1) continue;
    std::vector<Expr>& orphans = const_cast<Node&>(*last.node_).args;
    if (pending.empty()) pending.swap(orphans);
    std::move(orphans.begin(), orphans.end(), std::back_inserter(pending));
    orphans.clear();
  }
}

// Formulas and their derivatives are full of a few numbers.
Expr::Expr(double value) {
  static constexpr std::array common{0.0, 1.0, -1.0, 2.0, 0.5, infinity, -infinity};
  static const auto made = [] {
    std::array<Expr, common.size()> all;
    std::ranges::transform(common, all.begin(), [](double x) { return Expr(std::vector{x}); });
    return all;
  }();
  const auto bits = [](double x) { return std::bit_cast<Key>(x); };
  const std::size_t place = std::ranges::find(common, bits(value), bits) - common.begin();
  node_ = place < made.size() ? made[place].node_ : Expr(std::vector{value}).node_;
}

Expr::Expr(std::vector<double> values, std::vector<double> errors) {
  Draft node = draft(Kind::constant, values.size(), {});
  node->values = std::move(values);
  const Contents found = contents_of(node->values);
  node->key = found.key;
  node->range = found.range.low <= found.range.high ? found.range : Range{};
  node->holds_nan = found.holds_nan;
  if (std::any_of(errors.begin(), errors.end(), [](double error) { return error != 0; })) {
    node->errors = std::move(errors);
  }
  node_ = std::move(node);
}

Expr Expr::unknown(Key key, std::size_t size, Range range) {
  Draft node = draft(Kind::unknown, size, {});
  node->key = combine(key, size);
  node->unknown_mask = std::uint64_t{1} << (node->key % 64);
  node->range = range;
  return Expr(std::shared_ptr<const Node>(std::move(node)));
}

bool Expr::is_all(double value) const {
  return known() && !node_->logs && std::all_of(values().begin(), values().end(), [&](double x) { return x == value; });
}

Expr map(Op op, std::vector<Expr> args) {
  require(std::ssize(args) == arity(op), "an operation has the wrong number of arguments");
  const std::size_t size = common_size(args);
  if (size == 0) return Expr(std::vector<double>());
  if (!all_known(args)) {
    shrink_repeats(args);
    if (const Expr simpler = shortcut(op, args)) return broadcast(simpler, size);
    if (const Expr exact = all_known(args) ? Expr() : in_exact_fractions(op, args)) return broadcast(exact, size);
  }
  const std::size_t distinct = common_size(args);
  Draft node = draft(Kind::map, distinct, std::move(args));
  node->op = op;
  return broadcast(finish(std::move(node)), size);
}

Expr call(const Special& special, std::vector<Expr> args) {
  const std::size_t size = common_size(args);
  if (size == 0) return Expr(std::vector<double>());
  if (!all_known(args)) shrink_repeats(args);
  const std::size_t distinct = common_size(args);
  Draft node = draft(Kind::special, distinct, std::move(args));
  node->special = &special;
  return broadcast(finish(std::move(node)), size);
}

Expr call(std::shared_ptr<const Custom> custom, std::vector<Expr> args, std::size_t size) {
  Draft node = draft(Kind::custom, size, std::move(args));
  node->custom = std::move(custom);
  return finish(std::move(node));
}

Expr gather(const Expr& x, Index index) { return gather(x, std::make_shared<const Index>(std::move(index))); }

Expr gather(const Expr& x, std::shared_ptr<const Index> index) {
  if (index->empty()) return Expr(std::vector<double>());
  require(*std::max_element(index->begin(), index->end()) < x.size(), "a gather reaches past the end");
  if (is_identity(*index, x.size())) return x;
  if (x->kind == Kind::gather) {
    Index composed(index->size());
    for (std::size_t i = 0; i < composed.size(); ++i) composed[i] = (*x->index)[(*index)[i]];
    return gather(x.arg(0), std::move(composed));
  }
  if (x->kind == Kind::cumsum && x->dimensions.rows == 1 && x.range().whole && index->size() == 1 &&
      index->front() + 1 == x.size())
    return sum(x.arg(0));
  if (x->kind == Kind::concat) {
    if (Expr narrower = gather_from_pieces(x, *index)) return narrower;
  }
  Draft node = draft(Kind::gather, index->size(), {x});
  node->index = std::move(index);
  return finish(std::move(node));
}

Expr scatter_add(const Expr& x, Index index, std::size_t size) {
  return scatter_add(x, std::make_shared<const Index>(std::move(index)), size);
}

Expr scatter_add(const Expr& x, std::shared_ptr<const Index> index, std::size_t size) {
  if (index->empty()) return Expr(std::vector<double>(size));
  require(*std::max_element(index->begin(), index->end()) < size, "a scatter reaches past the end");
  const Expr terms = broadcast(x, index->size());
  if (size == 1) return sum(terms);
  if (is_identity(*index, size)) return terms;
  Draft node = draft(Kind::scatter_add, size, {terms});
  node->index = std::move(index);
  return finish(std::move(node));
}

Expr reduce(Op op, const Expr& x, std::size_t runs) {
  if (x.size() == runs) return x;
  require(runs != 0 && x.size() % runs == 0, "a reduction's runs differ in length");
  if (op == Op::add && x->kind == Kind::gather && x.arg(0).size() == 1) {
    const std::size_t width = x.size() / runs;
    return broadcast(static_cast<double>(width) * x.arg(0), runs);
  }
  Draft node = draft(Kind::reduce, runs, {x});
  node->op = op;
  return finish(std::move(node));
}

Expr cumsum(const Expr& x, std::size_t runs) {
  return x.size() == runs ? x : with_dimensions(draft(Kind::cumsum, x.size(), {x}), {.rows = runs});
}

Expr concat(std::vector<Expr> pieces) {
  std::erase_if(pieces, [](const Expr& piece) { return piece.size() == 0; });
  if (pieces.empty()) return Expr(std::vector<double>());
  if (pieces.size() == 1) return pieces[0];
  if (Expr joined = join_gathers(pieces)) return joined;
  Index starts;
  std::size_t size = 0;
  for (const Expr& piece : pieces) {
    starts.push_back(size);
    size += piece.size();
  }
  Draft node = draft(Kind::concat, size, std::move(pieces));
  node->index = std::make_shared<const Index>(std::move(starts));
  return finish(std::move(node));
}

Expr pick(const Expr& x, const Expr& positions) {
  const auto inside = [&](double position) { return position >= 0 && position < static_cast<double>(x.size()); };
  const bool carries_doubt = x.known() && !positions->errors.empty();
  if (positions.known() && !carries_doubt &&
      std::all_of(positions.values().begin(), positions.values().end(), inside)) {
    return gather(x, Index(positions.values().begin(), positions.values().end()));
  }
  return finish(draft(Kind::pick, positions.size(), {x, positions}));
}

Expr place(const Expr& x, const Expr& positions, std::size_t size) {
  return finish(draft(Kind::place, size, {broadcast(x, positions.size()), positions}));
}

Expr matmul(const Expr& left, const Expr& right, Dimensions d) {
  require(left.size() == d.rows * d.inner && right.size() == d.inner * d.columns, "a product's sizes do not fit");
  return with_dimensions(draft(Kind::matmul, d.rows * d.columns, {left, right}), d);
}

Expr cholesky(const Expr& matrix, std::size_t n) {
  require(matrix.size() == n * n, "a Cholesky factor needs a square matrix");
  return with_dimensions(draft(Kind::cholesky, n * n, {matrix}), {.rows = n});
}

Expr trisolve(const Expr& lower, const Expr& right, std::size_t n, bool transpose_lower) {
  if (right.size() == 0) return right;
  require(lower.size() == n * n && right.size() % n == 0, "a triangular solve's sizes do not fit");
  return with_dimensions(draft(Kind::trisolve, right.size(), {lower, right}),
                         {.rows = n, .columns = right.size() / n, .transpose_left = transpose_lower});
}

Expr rebuild(const Expr& model, std::vector<Expr> args) {
  const Dimensions& d = model->dimensions;
  switch (model->kind) {
    case Kind::map: return map(model->op, std::move(args));
    case Kind::special: return call(*model->special, std::move(args));
    case Kind::gather: return gather(args[0], model->index);
    case Kind::scatter_add: return scatter_add(args[0], model->index, model.size());
    case Kind::reduce: return reduce(model->op, args[0], model.size());
    case Kind::cumsum: return cumsum(args[0], d.rows);
    case Kind::concat: return concat(std::move(args));
    case Kind::pick: return pick(args[0], args[1]);
    case Kind::place: return place(args[0], args[1], model.size());
    case Kind::matmul: return matmul(args[0], args[1], d);
    case Kind::cholesky: return cholesky(args[0], d.rows);
    case Kind::trisolve: return trisolve(args[0], args[1], d.rows, d.transpose_left);
    case Kind::custom:
      // A scan's body knows the ranges of its arguments.
      if (const Scan* scan = as_scan(model); scan != nullptr && !all_known(args))
        return scan->on(std::move(args), scan->body().steps);
      return call(model->custom, std::move(args), model.size());
    default: return model;
  }
}

}  // namespace bmod
