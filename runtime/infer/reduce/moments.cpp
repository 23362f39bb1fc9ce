#include "runtime/infer/reduce/moments.hpp"

#include <algorithm>
#include <map>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/shares.hpp"
#include "stdlib/distributions/family.hpp"
#include "stdlib/distributions/joined.hpp"

namespace bmod {
namespace {

std::vector<Expr> nodes_of(std::span<const Unknown* const> unknowns) {
  std::vector<Expr> nodes;
  for (const Unknown* unknown : unknowns) nodes.push_back(unknown->node);
  return nodes;
}

// Moving a discrete value by anything but whole steps would leave its thresholds to rounding.
bool keeps_thresholds(const Law& law) {
  const Support support = law.dist.support();
  if (law.is_plain()) return true;
  if (support.kind == Support::Kind::integer)
    return law.offset.range().whole && (law.slope.is_all(1) || law.slope.is_all(-1));
  return support.kind == Support::Kind::real && (law.slope.range().low >= 0 || law.slope.range().high <= 0);
}

bool asks_only_for_sign(const Window& window) {
  const auto is_zero = [](const Window::Bound& bound) { return bound.at.is_all(0); };
  return !window.exactly && std::ranges::all_of(window.lower, is_zero) && std::ranges::all_of(window.upper, is_zero);
}

// Reading a product gives a coefficient for each of its cells, which is wasted on the rows that are not asked for.
Expr without_spare_rows(const Expr& e) {
  constexpr std::size_t many_rows = 64;
  const auto has_spare_rows = [&](const Expr& node) {
    return node->kind == Kind::matmul && node.size() >= std::max(many_rows, 2 * e.size());
  };
  return std::ranges::any_of(topological({&e, 1}), has_spare_rows) ? narrow(e, consecutive(e.size())) : e;
}

// Waiting times of one rate add up to a Gamma. Each row must weigh its elements alike.
std::optional<Law> law_of_waits(const Affine& form, std::size_t first_column, const Dist& prior) {
  if ((!prior.is(FamilyId::exponential) && !prior.is(FamilyId::gamma)) || prior.parameter("rate").size() != 1 ||
      !form.coefficients.known())
    return std::nullopt;
  std::vector<double> slopes(form.offset.size());
  Index elements;
  for (std::size_t k = 0; k < form.rows.size(); ++k) {
    const double slope = form.coefficients.value(k), before = std::exchange(slopes[form.rows[k]], slope);
    if (elements.emplace_back(form.columns[k] - first_column) >= prior.size() || slope == 0 ||
        (before != 0 && before != slope))
      return std::nullopt;
  }
  if (std::ranges::count(slopes, 0.0) > 0) return std::nullopt;
  const Expr shapes = broadcast(prior.is(FamilyId::gamma) ? prior.parameter("shape") : 1.0, prior.size());
  const Expr shape = scatter_add(gather(shapes, std::move(elements)), form.rows, slopes.size());
  return Law{make_dist(FamilyId::gamma, {shape, prior.parameter("rate")}, slopes.size()), form.offset, Expr(slopes)};
}

}  // namespace

Averager::Averager(const ClosedForms& forms, std::vector<const Unknown*> unknowns, const Expr& f)
    : forms_(forms),
      unknowns_(std::move(unknowns)),
      f_(f),
      set_(nodes_of(unknowns_)),
      dependent_(dependent_nodes({&f, 1}, set_)),
      reader_(nodes_of(unknowns_)) {
  std::size_t column = 0;
  for (const Unknown* unknown : unknowns_) {
    by_key_[unknown->node.key()] = unknown;
    starts_.push_back(column);
    column += unknown->node.size();
  }
}

bool Averager::varies(const Expr& e) const { return dependent_.contains(e.key()); }

std::size_t Averager::owner(std::size_t column) const {
  return std::upper_bound(starts_.begin(), starts_.end(), column) - starts_.begin() - 1;
}

bool Averager::is_linear(const Expr& node) const {
  return is_linear_in(node, [&](std::size_t k) { return varies(node.arg(k)); });
}

std::optional<Expr> Averager::mean(bool takes_products) {
  takes_products_ = takes_products;
  return mean_of(f_, true);
}

// `alone` says that nothing unknown multiplies e, so that its terms may be averaged over further unknowns too.
std::optional<Expr> Averager::mean_of(const Expr& e, bool alone) {
  const auto is_open = [&](const Expr& node) { return varies(node) && is_linear(node); };
  const std::vector<Expr> nodes = topological({&e, 1}, is_open);
  for (const Expr& node : nodes) {
    const bool only_adds = node.is(Op::add) || node.is(Op::subtract) || node->kind == Kind::concat;
    if (!is_open(node) || only_adds) continue;
    for (const Expr& arg : node->args) alone = alone && (arg.known() || varies(arg));
  }
  Substitution means;
  for (const Expr& node : nodes) {
    if (!varies(node) || is_linear(node)) continue;
    const std::optional<Expr> term = mean_of_term(node, alone);
    if (!term || !*term) return std::nullopt;
    means.set(node, broadcast(*term, node.size()));
  }
  return means(e);
}

std::optional<Expr> Averager::mean_of_term(const Expr& node, bool alone) {
  if (node->kind == Kind::unknown) return by_key_.at(node.key())->prior.mean();
  if (node->kind == Kind::reduce) return mean_of_product(node);
  if (node->kind != Kind::map) return std::nullopt;
  if (is_comparison(node->op) || is_logical(node->op)) return chance(node, alone);
  if (node.is(Op::select) && !varies(node.arg(1)) && !varies(node.arg(2))) {
    const auto taken = chance(node.arg(0), alone && node.arg(1).known() && node.arg(2).known());
    return taken ? std::optional(times_or_zero(*taken, node.arg(1)) + times_or_zero(1 - *taken, node.arg(2)))
                 : std::nullopt;
  }
  if (node.is(Op::exp)) {
    const auto found = law(node);
    return found ? std::optional(found->dist.mean()) : std::nullopt;
  }
  if (!node.is(Op::square) && !node.is(Op::multiply)) return std::nullopt;
  const Expr &a = node->args.front(), &b = node->args.back();
  const auto spread = covariance(broadcast(a, node.size()), broadcast(b, node.size()));
  if (!spread) return mean_of_product(node);
  const auto mean_a = mean_of(a, false), mean_b = mean_of(b, false);
  if (!mean_a || !mean_b) return std::nullopt;
  return (node.is(Op::square) ? square(*mean_a) : *mean_a * *mean_b) + *spread;
}

std::optional<Expr> Averager::chance(const Expr& event, bool alone) {
  const auto is_varying = [&](const Expr& e) { return varies(e) || depends_on(e, set_); };
  const auto complement = [&](const Expr& opposite) {
    const auto p = chance(opposite, alone);
    return p ? std::optional(1 - *p) : std::nullopt;
  };
  if (!is_varying(event)) return not_equal(event, 0);
  if (event.is(Op::logical_not)) return complement(event.arg(0));
  if (takes_products_) {
    if (event.is(Op::not_equal) && is_truth(event.arg(0)) && event.arg(1).is_all(0)) return chance(event.arg(0), alone);
    if (event->kind != Kind::map && is_truth(event)) return varies(event) ? mean_of(event, alone) : std::nullopt;
  }
  if (event.is(Op::not_equal)) return complement(equal(event.arg(0), event.arg(1)));
  if (event.is(Op::logical_or) && !event.arg(0).is(Op::logical_or) && !event.arg(1).is(Op::logical_or)) {
    const auto a = chance(event.arg(0), alone), b = chance(event.arg(1), alone);
    const auto a_and_b = a && b ? chance(both(event.arg(0), event.arg(1)), alone) : std::nullopt;
    return a_and_b ? std::optional(*a + *b - *a_and_b) : std::nullopt;
  }
  if (event.is(Op::logical_or)) return chance_of_pair(event);

  const std::optional<Window> window = read_window(event, is_varying);
  if (!window) return event.is(Op::logical_and) ? chance_of_pair(event) : std::nullopt;
  if (auto of_extreme = chance_of_extreme(*window, event.size())) return of_extreme;
  std::optional<Law> found = law(broadcast(window->quantity, event.size()));
  if (!found && asks_only_for_sign(*window)) {
    const std::optional<Affine> form = reader_.read(without_spare_rows(broadcast(window->quantity, event.size())));
    const std::optional<std::size_t> k = form ? dirichlet_behind(*form) : std::nullopt;
    if (k) found = law_of_share_signs(*form, starts_[*k], unknowns_[*k]->prior);
  }
  if (!found || !keeps_thresholds(*found)) return std::nullopt;
  const Window about_x = solved_for(*window, found->offset, found->slope, found->slope.range().low >= 0);
  const Dist dist = alone ? forms_.compounded(found->dist, about_x.limits()) : found->dist;
  const Expr p = probability(about_x, dist);
  if (!p) return std::nullopt;

  // Where the slope or the scale is 0 the quantity does not vary, and the event is simply true or false.
  const bool is_normal = dist.is(FamilyId::normal);
  const Expr is_fixed = equal(is_normal ? found->slope * dist.parameter("sd") : found->slope, 0);
  if (is_fixed.is_all(0)) return p;
  const Expr fixed = is_normal ? found->offset + found->slope * dist.parameter("mean") : found->offset;
  return select(is_fixed, holds_at(*window, fixed), p);
}

std::optional<Law> Averager::law(const Expr& e) {
  if (e.is(Op::exp)) {
    const auto inner = law(e.arg(0));
    if (!inner || !inner->is_plain() || !inner->dist.is(FamilyId::normal)) return std::nullopt;
    return Law{make_dist(FamilyId::log_normal, {inner->dist.parameter("mean"), inner->dist.parameter("sd")}, e.size())};
  }
  if (e->kind == Kind::gather && e.arg(0).size() > 1 &&
      e.arg(0).size() < e.size()) {  // as for several quantiles of each
    if (const auto once = law(e.arg(0)); once && once->is_plain() && once->dist.count == e.arg(0).size())
      return Law{once->dist.take(*e->index)};
  }
  const std::optional<Affine> form = reader_.read(without_spare_rows(e));
  if (!form) return law_of_count(e);
  std::vector<bool> noisy;
  for (const Unknown* unknown : unknowns_) noisy.push_back(is_noise(*unknown));
  if (!std::ranges::all_of(form->columns, [&](std::size_t column) { return noisy[owner(column)]; })) {
    return law_of_elements(*form);
  }
  // Quadrature looks for a kink where `abs` has one.
  const Expr sd = form->rows == consecutive(e.size())
                      ? abs(form->coefficients)
                      : sqrt(scatter_add(square(form->coefficients), form->rows, e.size()));
  return Law{make_dist(FamilyId::normal, {form->offset, sd}, e.size())};
}

std::optional<std::size_t> Averager::dirichlet_behind(const Affine& form) const {
  if (form.columns.empty()) return std::nullopt;
  const std::size_t k = owner(form.columns[0]);
  return unknowns_[k]->prior.is(FamilyId::dirichlet) ? std::optional(k) : std::nullopt;
}

// Each row has one entry, or adds up shares or waiting times.
std::optional<Law> Averager::law_of_elements(const Affine& form) const {
  if (form.rows != consecutive(form.offset.size())) {
    if (form.columns.empty()) return std::nullopt;
    const std::size_t k = owner(form.columns[0]);
    return (dirichlet_behind(form) ? law_of_share_sums : law_of_waits)(form, starts_[k], unknowns_[k]->prior);
  }
  std::map<std::size_t, Index> rows_by_owner;
  for (const std::uint32_t row : form.rows) rows_by_owner[owner(form.columns[row])].push_back(row);

  std::vector<Dist> pieces;
  Index order(form.rows.size());
  std::uint32_t next = 0;
  for (const auto& [k, rows] : rows_by_owner) {
    Index elements;
    for (const std::uint32_t row : rows) {
      elements.push_back(form.columns[row] - starts_[k]);
      order[row] = next++;
    }
    const std::optional<Dist> piece = unknowns_[k]->prior.marginals(elements);
    if (!piece) return std::nullopt;
    pieces.push_back(*piece);
  }
  const std::vector<Dist> runs = joined(pieces);
  if (runs.size() != 1) return std::nullopt;
  const Dist dist = runs[0].take(order);
  if (dist.is(FamilyId::beta) && form.offset.is_all(1) && form.coefficients.is_all(-1))
    return Law{make_dist(FamilyId::beta, {dist.parameter("beta"), dist.parameter("alpha")}, dist.count)};
  return Law{dist, form.offset, form.coefficients};
}

std::optional<Expr> Averager::covariance(const Expr& a, const Expr& b) {
  const std::optional<Affine> left = reader_.read(without_spare_rows(a)),
                              right = left ? reader_.read(without_spare_rows(b)) : std::nullopt;
  if (!right) return std::nullopt;
  // Entries meet where they share a row and a member. Each pair looks up a variance or a covariance.
  std::map<std::pair<std::size_t, bool>, std::size_t> table_starts;
  std::vector<Expr> tables;
  std::size_t table_size = 0;
  Index lefts, rights, cells, rows;
  for (std::size_t i = 0, first = 0; i < left->rows.size(); ++i) {
    const std::size_t k = owner(left->columns[i]);
    const Dist& prior = unknowns_[k]->prior;
    const std::size_t element = left->columns[i] - starts_[k], member = left->columns[i] - element % prior.width;
    const auto place_of = [&](std::size_t j) {
      return std::pair<std::size_t, std::size_t>(right->rows[j], right->columns[j]);
    };
    while (first < right->rows.size() && place_of(first) < std::pair<std::size_t, std::size_t>(left->rows[i], member))
      ++first;
    const std::pair<std::size_t, std::size_t> end(left->rows[i], member + prior.width);
    for (std::size_t j = first; j < right->rows.size() && place_of(j) < end; ++j) {
      const bool same = right->columns[j] == left->columns[i];
      const auto [start, is_new] = table_starts.try_emplace({k, same}, table_size);
      if (is_new) {
        const Expr table = same ? prior.variance() : prior.covariance();
        if (!table) return std::nullopt;
        tables.push_back(broadcast(table, prior.size() * (same ? 1 : prior.width)));
        table_size += tables.back().size();
      }
      cells.push_back(start->second + (same ? element : element * prior.width + right->columns[j] - member));
      lefts.push_back(i);
      rights.push_back(j);
      rows.push_back(left->rows[i]);
    }
  }
  const Expr weights = gather(left->coefficients, lefts) * gather(right->coefficients, rights);
  const Expr moments = gather(concat(tables), cells);
  return scatter_add(moments.is_all(1) ? weights : times_or_zero(weights, moments), rows, a.size());
}

}  // namespace bmod
