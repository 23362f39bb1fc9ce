#include "runtime/infer/reduce/enumeration/tables.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"

namespace bmod::enumeration {
namespace {

constexpr double most_work = 40.0 * limits::table_cells;  // cells, over all nodes
constexpr double most_gathered = 4.0 * limits::table_cells;
// A table that depends on continuous unknowns is paid for at every point, so it may join only so many values.
constexpr double most_open_cells = 200'000, most_open_cells_each = 256, most_open_cells_of_few_sites = 5'000;
constexpr double most_open_work = 6e5;  // over all the nodes that join the same sites
constexpr double most_summarised = 100'000;
constexpr double most_cases = 20'000;  // of an operation that is built again for each joint value

Tables taken(const Tables& x, const Index& index) {
  if (x.scopes.empty()) return {gather(x.cells, index)};
  Tables result{x.cells};
  for (const std::uint32_t i : index) {
    result.scopes.push_back(x.scopes[i]);
    result.offsets.push_back(x.offsets[i]);
  }
  return result;
}

Tables joined(std::span<const Tables> pieces) {
  Tables result;
  std::vector<Expr> sources;
  std::unordered_map<Key, std::size_t> starts;
  std::size_t total = 0;
  for (const Tables& piece : pieces) {
    const auto [start, is_new] = starts.emplace(piece.cells.key(), total);
    if (is_new) {
      sources.push_back(piece.cells);
      total += piece.cells.size();
    }
    for (std::size_t i = 0; i < piece.size(); ++i) {
      result.scopes.push_back(piece.scope(i));
      result.offsets.push_back(start->second + piece.offset(i));
    }
  }
  result.cells = concat(std::move(sources));
  return result;
}

Index strided(std::size_t count, std::size_t first, std::size_t stride) {
  Index index(count);
  for (std::size_t i = 0; i < count; ++i) index[i] = first + i * stride;
  return index;
}

bool all_known(std::span<const Tables> args) {
  return std::ranges::all_of(args, [](const Tables& arg) { return arg.cells.known(); });
}

}  // namespace

std::vector<Tables> Tabulator::tabulate(std::span<const Expr> roots) {
  const KeySet dependent = dependent_nodes(roots, sites_.unknowns());
  const auto is_dependent = [&](const Expr& node) { return dependent.contains(node.key()); };
  std::vector<Expr> order = topological(roots, is_dependent);
  std::erase_if(order, std::not_fn(is_dependent));

  // Tables are large, so each is dropped after its last use.
  struct Held {
    Tables tables;
    std::size_t uses = 0;
  };
  KeyMap<Held> held;  // all its entries are made before any is used
  const auto expect_uses = [&](std::span<const Expr> nodes) {
    for (const Expr& node : nodes) {
      if (is_dependent(node)) ++held[node.key()].uses;
    }
  };
  const auto use = [&](std::span<const Expr> nodes) {
    std::vector<Tables> all;
    for (const Expr& node : nodes) {
      const auto found = held.find(node.key());
      if (found == held.end()) {
        all.push_back({node});
      } else {
        auto& kept = found.value();
        all.push_back(--kept.uses == 0 ? std::move(kept.tables) : kept.tables);
      }
    }
    return all;
  };
  expect_uses(roots);
  for (const Expr& node : order) expect_uses(node->args);
  for (const Expr& node : order) {
    poll_interrupt();
    Held& mine = held[node.key()];
    if (node->kind == Kind::gather && held[node.arg(0).key()].uses > 1) {
      Held& source = held[node.arg(0).key()];  // not copied: each link of a chain gathers from the same array
      --source.uses;
      mine.tables = taken(source.tables, *node->index);
    } else {
      mine.tables = tabulate_node(node, use(node->args));
    }
  }
  return use(roots);
}

Tables Tabulator::tabulate_node(const Expr& node, std::vector<Tables> args) {
  const auto rebuilt = [&](std::vector<Expr> cells) { return rebuild(node, std::move(cells)); };
  switch (node->kind) {
    case Kind::unknown: {
      const Site first = sites_.first_of(node);
      Tables result{sites_.domain(first), {}, Index(node.size())};
      for (Site i = 0; i < node.size(); ++i) result.scopes.push_back(sites_.only(first + i));
      return result;
    }
    case Kind::map:
    case Kind::special: return elementwise(std::move(args), rebuilt);
    case Kind::gather: return taken(args[0], *node->index);
    case Kind::concat: return joined(args);
    case Kind::reduce: return reduced(node->op, args[0], node.size());
    case Kind::scatter_add: return scattered(args[0], *node->index, node.size());
    case Kind::cumsum: return accumulated(args[0], node->dimensions.rows);
    case Kind::matmul: return multiplied(args[0], args[1], node->dimensions);
    case Kind::pick:
      if (args[0].scopes.empty()) {
        return elementwise({args[1]}, [&](std::vector<Expr> cells) { return pick(args[0].cells, cells[0]); });
      }
      return args[1].cells.known() ? picked(args[0], args[1]) : case_by_case(node, args);
    default: return case_by_case(node, args);
  }
}

void Tabulator::charge(double cells) {
  work_ += cells;
  if (cells > most_gathered || work_ > most_work) throw TooLarge{std::max(cells, work_)};
}

// Room for a table over each scope. Until they are filled, `cells` is empty and `offsets` ends with the total.
Tables Tabulator::layout(std::vector<Scope> scopes, bool known) {
  Tables result{{}, std::move(scopes)};
  double total = 0, joint = 0;
  for (const Scope scope : result.scopes) {
    result.offsets.push_back(static_cast<std::uint32_t>(total));
    const double cells = sites_.cells(scope);
    const std::size_t sites = sites_.in(scope).size();
    total += cells;
    if (cells > (sites > 2 ? most_open_cells_each : most_open_cells_of_few_sites)) joint += cells;
    if (!known && sites > 1 && cells > most_open_cells_each / 4 && (open_work_[scope] += cells) > most_open_work)
      throw TooLarge{open_work_[scope]};
    if (total > rules_.most_cells || sites > rules_.most_sites || (!known && joint > most_open_cells))
      throw TooLarge{total};
  }
  result.offsets.push_back(static_cast<std::uint32_t>(total));
  charge(total);
  return result;
}

Expr Tabulator::cells_like(const Tables& x, const Tables& shape) const {
  if (x.cells.size() == 1) return x.cells;
  Index positions;
  positions.reserve(shape.offsets.back());
  for (std::size_t i = 0; i < shape.size(); ++i)
    sites_.spread(x.scope(i), x.offset(i), sites_.in(shape.scopes[i]), positions);
  return gather(x.cells, std::move(positions));
}

Tables Tabulator::packed(const Tables& x) {
  return elementwise({x}, [](std::vector<Expr> cells) { return cells[0]; });
}

template <typename Build>
Tables Tabulator::elementwise(std::vector<Tables> args, Build build) {
  std::size_t size = 1;
  for (const Tables& arg : args) size = std::max(size, arg.size());
  const auto united = [&] {
    std::vector<Scope> scopes(size, no_sites);
    for (const Tables& arg : args) {
      for (std::size_t i = 0; i < size && !arg.scopes.empty(); ++i) scopes[i] = sites_.united(scopes[i], arg.scope(i));
    }
    return scopes;
  };
  std::vector<Scope> scopes = united();
  for (Tables& arg : args) {
    if (!rules_.with_auxiliaries || arg.scopes.empty()) continue;
    bool grows = false;
    for (std::size_t i = 0; i < size; ++i) grows = grows || sites_.cells(scopes[i]) > sites_.cells(arg.scope(i));
    if (grows) arg = summarised(arg);
  }
  Tables result = layout(rules_.with_auxiliaries ? united() : std::move(scopes), all_known(args));
  std::vector<Expr> cells;
  for (const Tables& arg : args) cells.push_back(cells_like(arg, result));
  result.cells = broadcast(build(std::move(cells)), result.offsets.back());
  return result;
}

Tables Tabulator::mapped(Op op, Tables a, Tables b) {
  return elementwise({std::move(a), std::move(b)}, [&](std::vector<Expr> cells) { return map(op, std::move(cells)); });
}

// The reduction of the first one, two, three... elements of each run.
std::vector<Tables> Tabulator::running(Op op, const Tables& x, std::size_t runs) {
  const std::size_t width = x.size() / runs;
  std::vector<Tables> partial{taken(x, strided(runs, 0, width))};
  for (std::size_t j = 1; j < width; ++j) {
    if (rules_.with_auxiliaries) partial.back() = summarised(partial.back());
    partial.push_back(mapped(op, partial.back(), taken(x, strided(runs, j, width))));
  }
  return partial;
}

Tables Tabulator::reduced(Op op, const Tables& x, std::size_t runs) {
  const std::size_t width = x.size() / runs;
  std::vector<Scope> scopes;
  for (std::size_t run = 0; run < runs; ++run)
    scopes.push_back(sites_.united(std::span(x.scopes).subspan(run * width, width)));
  // Where each element brings a new site, partial results are far smaller than the elements spread over all sites.
  const bool brings_sites = sites_.in(scopes[0]).size() > sites_.in(x.scopes[0]).size() + 1;
  if (brings_sites && x.cells.known() && rules_.with_auxiliaries) return running(op, x, runs).back();
  Tables result = layout(std::move(scopes), x.cells.known());
  if (brings_sites && width <= rules_.most_sites) return running(op, x, runs).back();

  charge(static_cast<double>(result.offsets.back()) * static_cast<double>(width));
  Index positions(result.offsets.back() * width), column;
  for (std::size_t i = 0; i < x.size(); ++i) {
    column.clear();
    sites_.spread(x.scope(i), x.offset(i), sites_.in(result.scopes[i / width]), column);
    for (std::size_t cell = 0; cell < column.size(); ++cell)
      positions[(result.offsets[i / width] + cell) * width + i % width] = column[cell];
  }
  result.cells = reduce(op, gather(x.cells, std::move(positions)), result.offsets.back());
  return result;
}

Tables Tabulator::scattered(const Tables& x, const Index& targets, std::size_t size) {
  std::vector<std::vector<Scope>> members(size);
  for (std::size_t i = 0; i < targets.size(); ++i) members[targets[i]].push_back(x.scope(i));
  std::vector<Scope> scopes;
  for (const std::vector<Scope>& terms : members) scopes.push_back(sites_.united(terms));
  Tables result = layout(std::move(scopes), x.cells.known());
  double gathered = 0;
  for (const std::uint32_t target : targets) gathered += sites_.cells(result.scopes[target]);
  charge(gathered);
  Index from, to;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    sites_.spread(x.scope(i), x.offset(i), sites_.in(result.scopes[targets[i]]), from);
    for (std::uint32_t cell = result.offsets[targets[i]]; to.size() < from.size(); ++cell) to.push_back(cell);
  }
  result.cells = scatter_add(gather(x.cells, std::move(from)), std::move(to), result.offsets.back());
  return result;
}

Tables Tabulator::accumulated(const Tables& x, std::size_t runs) {
  const std::size_t width = x.size() / runs;
  Index by_run(x.size());
  for (std::size_t i = 0; i < by_run.size(); ++i) by_run[i] = i % width * runs + i / width;
  return taken(joined(running(Op::add, x, runs)), by_run);
}

Tables Tabulator::multiplied(const Tables& left, const Tables& right, const Dimensions& d) {
  charge(static_cast<double>(d.rows * d.columns) * static_cast<double>(d.inner));
  const auto [lefts, rights] = terms_of_product(d);
  return reduced(Op::add, mapped(Op::multiply, taken(left, lefts), taken(right, rights)), d.rows * d.columns);
}

// An element uses the sites of its position, and of just those elements of x that the position can reach.
Tables Tabulator::picked(const Tables& x, const Tables& positions) {
  const auto reached = [&](std::size_t i, std::size_t cell) -> std::optional<std::size_t> {
    const double position = positions.cells.value(positions.offset(i) + cell);
    if (!(position >= 0 && position < static_cast<double>(x.size()))) return std::nullopt;
    return static_cast<std::size_t>(position);
  };
  std::vector<Scope> scopes, used;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    used = {positions.scope(i)};
    for (std::size_t cell = 0; static_cast<double>(cell) < sites_.cells(positions.scope(i)); ++cell) {
      if (const auto k = reached(i, cell); k && x.scope(*k) != used.back()) used.push_back(x.scope(*k));
    }
    scopes.push_back(sites_.united(used));
  }
  Tables result = layout(std::move(scopes), x.cells.known());
  std::vector<double> from;
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Scope scope = result.scopes[i];
    for (std::size_t cell = 0; from.size() < result.offsets[i + 1]; ++cell) {
      const auto k = reached(i, sites_.project(positions.scope(i), scope, cell));
      from.push_back(k ? static_cast<double>(x.offset(*k) + sites_.project(x.scope(*k), scope, cell)) : -1);
    }
  }
  result.cells = pick(x.cells, Expr(std::move(from)));
  return result;
}

Tables Tabulator::case_by_case(const Expr& node, std::span<const Tables> args) {
  Scope scope = no_sites;
  for (const Tables& arg : args) scope = sites_.united(scope, sites_.united(arg.scopes));
  if (!all_known(args) && sites_.cells(scope) > most_cases) throw TooLarge{sites_.cells(scope)};
  Tables result = layout(std::vector(node.size(), scope), all_known(args));
  const auto count = static_cast<std::size_t>(sites_.cells(scope));
  for (const Tables& arg : args) charge(static_cast<double>(arg.scopes.size() * count));
  std::vector<Expr> cases;
  for (std::size_t cell = 0; cell < count; ++cell) {
    poll_interrupt();
    std::vector<Expr> values;
    for (const Tables& arg : args) {
      Index positions;
      for (std::size_t i = 0; i < arg.scopes.size(); ++i)
        positions.push_back(arg.offsets[i] + sites_.project(arg.scopes[i], scope, cell));
      values.push_back(arg.scopes.empty() ? arg.cells : gather(arg.cells, std::move(positions)));
    }
    cases.push_back(rebuild(node, std::move(values)));
  }
  result.cells = transpose(concat(std::move(cases)), count, node.size());
  return result;
}

Tables Tabulator::summarised(const Tables& x) {
  if (!x.cells.known() || x.scopes.empty()) return x;
  std::vector<Tables> elements;
  bool changed = false;
  for (std::uint32_t i = 0; i < x.size(); ++i) {
    elements.push_back(taken(x, {i}));
    if (sites_.in(x.scopes[i]).size() < 2 || sites_.cells(x.scopes[i]) > most_summarised) continue;
    const auto cells = x.cells.values().subspan(x.offsets[i], static_cast<std::size_t>(sites_.cells(x.scopes[i])));
    if (std::ranges::any_of(cells, [](double value) { return std::isnan(value); })) continue;
    std::vector<double> values(cells.begin(), cells.end());
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    if (3 * values.size() > 2 * cells.size()) continue;

    const Site site = sites_.add_auxiliary(Expr(std::move(values)));
    const Tables summary{sites_.domain(site), {sites_.only(site)}, {0}};
    Tables tie = layout({sites_.united(x.scopes[i], summary.scopes[0])}, true);
    tied_cells_ += tie.offsets.back();
    if (tied_cells_ > limits::table_cells) throw TooLarge{tied_cells_};
    const std::span<const double> domain = summary.cells.values();
    std::vector<double> allowed(tie.offsets.back(), -infinity);
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      allowed[cell * domain.size() + (std::ranges::lower_bound(domain, cells[cell]) - domain.begin())] = 0;
    }
    tie.cells = Expr(std::move(allowed));
    ties_.push_back(std::move(tie));
    elements.back() = summary;
    changed = true;
  }
  return changed ? joined(elements) : x;
}

}  // namespace bmod::enumeration
