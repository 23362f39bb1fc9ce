#include "runtime/infer/reduce/enumeration/convolution.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/enumeration/window.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace enumeration {
namespace {

// What an element, or a sum of some, adds at each of its values, above the least that it can add.
struct Addend {
  std::vector<double> steps;
  Expr log_chances;
  std::vector<Addend> parts;  // of a sum
  std::vector<Expr> rests;    // for each part, the log chances that those after it add 0, 1, 2, ...
  double reach() const { return std::ranges::max(steps); }
};

std::vector<double> whole_numbers(double first, std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// The log chances of the wanted sums of an addend and of a number that is 0, 1, 2, ... with the given log chances.
Expr added(const Expr& log_chances, const Addend& addend, std::span<const double> wanted) {
  poll_interrupt();
  const auto none = static_cast<double>(log_chances.size());
  Index rests;
  rests.reserve(wanted.size() * addend.steps.size());
  for (const double total : wanted) {
    for (const double step : addend.steps) rests.push_back(total < step ? none : std::min(total - step, none));
  }
  const Expr ways =
      gather(concat({log_chances, -infinity}), std::move(rests)) + tile(addend.log_chances, wanted.size());
  return logsumexp(ways, wanted.size());
}

// Known chances are added one element at a time, which takes fewest cells. Others are worked out at every point, and
// halves of like elements are one node: a hundred dice take a dozen steps.
Addend sum_of(std::span<const Addend> elements, bool by_halves) {
  Addend sum{{0.0}, 0.0};
  for (std::size_t count = 0; !elements.empty(); elements = elements.subspan(count)) {
    count = by_halves ? std::max<std::size_t>(elements.size() / 2, 1) : 1;
    sum.parts.push_back(count == 1 ? elements[0] : sum_of(elements.first(count), by_halves));
  }
  sum.rests.resize(sum.parts.size());
  for (std::size_t i = sum.parts.size(); i-- > 0;) {
    sum.rests[i] = sum.log_chances;
    sum.steps = whole_numbers(0, sum.steps.size() + static_cast<std::size_t>(sum.parts[i].reach()));
    sum.log_chances = added(sum.rests[i], sum.parts[i], sum.steps);
  }
  return sum;
}

// The terms of a node that is one sum, or no expression.
Expr terms_of_sum(const Expr& node) {
  if (node.size() != 1) return {};
  if (node->kind == Kind::matmul) return node.arg(0) * node.arg(1);
  return node->kind == Kind::reduce && node->op == Op::add ? node.arg(0) : Expr();
}

// One or two elements that are also seen outside the sum become an unknown of their own, and the rest another.
std::optional<Integrand> with_seen_elements_apart(const Integrand& whole, std::size_t k) {
  constexpr std::size_t most_seen = 2, least_elements = 8;
  const Unknown& array = whole.over[k];
  const std::size_t n = array.node.size();
  if (n < least_elements || array.prior.width != 1 || !array.prior.known()) return std::nullopt;
  const std::vector<Expr> roots = whole.roots(), nodes = topological(roots);
  const auto total =
      std::ranges::find_if(nodes, [&](const Expr& node) { return terms_of_sum(node) && depends_on(node, array.node); });
  if (total == nodes.end()) return std::nullopt;
  const Expr terms = terms_of_sum(*total);
  const Substitution hidden(*total, Expr::unknown(total->key(), 1));
  std::vector<Expr> outside;
  for (const Expr& root : roots) outside.push_back(hidden(root));
  const Index seen = elements_used(outside, array.node);
  const std::optional<Index> owner = seen.empty() || seen.size() > most_seen ? std::nullopt : owners(terms, array.node);
  if (!owner) return std::nullopt;

  std::array<Index, 2> elements, own_terms;
  const auto side_of = [&](std::uint32_t i) { return std::ranges::binary_search(seen, i) ? 0 : 1; };
  Index places(n);
  for (std::uint32_t i = 0; i < n; ++i) {
    places[i] = (side_of(i) == 0 ? 0 : seen.size()) + elements[side_of(i)].size();
    elements[side_of(i)].push_back(i);
  }
  for (std::uint32_t j = 0; j < terms.size(); ++j) own_terms[side_of((*owner)[j])].push_back(j);
  std::array parts{array, array};
  for (const std::size_t side : {0, 1}) {
    parts[side].node = Expr::unknown(combine(array.node.key(), combine(combine(seen.front(), seen.back()), side)),
                                     elements[side].size(), array.node.range());
    parts[side].prior = array.prior.take(elements[side]);
  }
  const Expr joined = gather(concat({parts[0].node, parts[1].node}), places);
  const Expr split_terms = Substitution(array.node, joined)(terms);
  Substitution split(array.node, joined);
  split.set(*total, sum(narrow(split_terms, own_terms[0])) + sum(narrow(split_terms, own_terms[1])));
  Integrand apart{split(whole.f), whole.over};
  for (Unknown& other : apart.over) other.prior = other.prior.rewritten(std::cref(split));
  apart.over[k] = parts[1];
  apart.over.insert(apart.over.begin() + static_cast<std::ptrdiff_t>(k), parts[0]);
  return apart;
}

class Convolution {
 public:
  // Nothing if variable elimination, which is exact for every element too, needs fewer than `least_cells`.
  static std::optional<Convolution> of(const Unknown& array, std::span<const Expr> roots, double least_cells) {
    constexpr std::size_t least_elements = 4, most_values = 2000;
    if (array.node.size() < least_elements || !has_discrete_prior(array)) return std::nullopt;
    const Dist& prior = array.prior;
    if (prior.width != 1 || !prior.has_density() || !prior.is_normalised() || is_unbounded(array)) return std::nullopt;
    const auto is_labels = [](const Expr& parent) { return parent.size() > 1 && parent.range().whole; };
    if (std::ranges::any_of(unknowns_in(prior.expressions()), is_labels)) return std::nullopt;  // a sum would tie them
    const Window window(array);
    if (window.support.values.empty() && window.width() > most_values) return std::nullopt;
    const KeySet dependent = dependent_nodes(roots, UnknownSet(array.node));
    for (const Expr& node : topological(roots)) {
      const Expr terms = dependent.contains(node.key()) ? terms_of_sum(node) : Expr();
      if (!terms) continue;
      const Substitution hidden(node, Expr::unknown(node.key(), 1));
      const auto sees_more = [&](const Expr& root) { return depends_on(hidden(root), array.node); };
      if (unknowns_in(terms).size() > 1 || std::ranges::any_of(roots, sees_more)) break;
      Convolution found(array, node, window.domain());
      if (found.tabulate(terms) && found.convolve(least_cells)) return found;
      break;
    }
    return std::nullopt;
  }

  const Expr& sum_node() const { return sum_; }

  Unknown total() const { return total_among(whole_.steps, whole_.log_chances); }

  // The part with the total in place of its k-th unknown. Totals that an event rules out are never worked out.
  Part in_place_of(std::size_t k, const Part& part) const {
    const Expr node = total().node;
    const Substitution summed(sum_, node);
    Part rest = part.rewritten(std::cref(summed));
    const auto event = std::ranges::find_if(rest.terms, [&](const Term& term) {
      return term.kind == Term::Kind::event && term.value.size() == 1 && depends_on(term.value, node) &&
             unknowns_in(term.value).size() == 1;
    });
    std::vector<double> allowed = event != rest.terms.end() ? whole_.steps : std::vector<double>();
    std::erase_if(allowed, [&](double sum) { return !Substitution(node, least_ + sum)(event->value).is_all(1); });
    if (allowed.empty() || array_.prior.known()) {
      rest.unknowns[k] = total();
    } else {
      const Expr log_chances = added(whole_.rests[0], whole_.parts[0], allowed);
      rest.unknowns[k] = total_among(std::move(allowed), log_chances);
      event->value = logsumexp(log_chances);
      event->kind = Term::Kind::factor;
    }
    return rest;
  }

  void recover(Reduction& reduction) const {
    std::vector<Expr> values;
    share_out(whole_, total().node - least_, values, reduction.conditionals);
    reduction.definitions.emplace_back(array_.node, concat(std::move(values)));
  }

  std::string in_words() const {
    return fmt::format("`{}` enters only through a sum of {} independent terms: its {} values are found by convolution",
                       array_.name, addends_.size(), whole_.steps.size());
  }

 private:
  Convolution(Unknown array, Expr sum, Expr domain)
      : array_(std::move(array)), sum_(std::move(sum)), domain_(std::move(domain)), addends_(array_.node.size()) {}

  Unknown stand_in(Key key, double first, std::size_t count) const {
    const Range range{first, first + static_cast<double>(count - 1), true};
    return {.node = Expr::unknown(combine(key, key_of("convolved")), 1, range),
            .name = array_.name,
            .span = array_.span,
            .scope = array_.scope,
            .role = Unknown::Role::internal};
  }

  Unknown total_among(std::vector<double> sums, const Expr& log_chances) const {
    for (double& sum : sums) sum += least_;
    Unknown total = stand_in(sum_.key(), least_, whole_.steps.size());
    total.prior = make_choice(std::move(sums), log_chances);
    return total;
  }

  // Each part is drawn given what is left for it and for those after it.
  void share_out(const Addend& sum, Expr left, std::vector<Expr>& values, std::vector<Unknown>& conditionals) const {
    constexpr double ruled_out =
        -1e30;  // not -inf: a table also has rows for what cannot be left, and needs numbers there
    for (std::size_t i = 0; i < sum.parts.size(); ++i) {
      const Addend& part = sum.parts[i];
      const Expr steps(part.steps), after = pick(sum.rests[i], left - steps);
      Unknown rank = stand_in(combine(sum_.key(), conditionals.size()), 0, steps.size());
      rank.prior = make_choice(whole_numbers(0, steps.size()),
                               part.log_chances + select(less(-infinity, after), after, ruled_out));
      conditionals.push_back(rank);
      left = left - pick(steps, rank.node);
      part.parts.empty() ? values.push_back(pick(domain_, rank.node))
                         : share_out(part, rank.node, values, conditionals);
    }
  }

  // False unless each term is a whole number that rests on one element.
  bool tabulate(const Expr& terms) {
    const std::size_t n = addends_.size();
    const std::optional<Index> owner = owners(terms, array_.node);
    if (!owner) return false;
    for (const double value : domain_.values()) {
      const Expr each = scatter_add(Substitution(array_.node, broadcast(value, n))(terms), *owner, n + 1);
      if (!both(equal(each, floor(each)), less(abs(each), 1e9)).is_all(1)) return false;
      least_ = each.value(n);
      for (std::size_t i = 0; i < n; ++i) addends_[i].steps.push_back(each.value(i));
    }
    for (Addend& addend : addends_) {
      const double least = std::ranges::min(addend.steps);
      for (double& step : addend.steps) step -= least;
      least_ += least;
    }
    return true;
  }

  bool convolve(double least_cells) {
    constexpr double most_work = 5e7, most_sums_at_each_point = 1300;
    const auto values = static_cast<double>(domain_.size());
    double sums = 1, work = 0, cells = 0;
    for (const Addend& addend : addends_) {
      sums += addend.reach();
      work += sums * values;
      cells += sums * sums * values;
    }
    if (cells < least_cells || work > most_work || (!array_.prior.known() && sums > most_sums_at_each_point))
      return false;
    for (std::uint32_t i = 0; i < addends_.size(); ++i)
      addends_[i].log_chances = with_count(array_.prior.take({i}), domain_.size()).log_density(domain_);
    whole_ = sum_of(addends_, !array_.prior.known());
    return true;
  }

  Unknown array_;
  Expr sum_, domain_;
  std::vector<Addend> addends_;
  Addend whole_;
  double least_ = 0;  // of the sum
};

}  // namespace
}  // namespace enumeration

Reduction convolve_sums(const Part& part) {
  constexpr double least_cells = 1.5e6;
  Reduction reduction;
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) {
    const Part& now = reduction.removed_any() ? reduction.rest : part;
    if (!is_label_array(now.unknowns[k]) || now.unknowns[k].node.size() == 1) continue;
    const bool is_known = now.unknowns[k].prior.known();  // or else the tables are worked out at every point
    const auto found = enumeration::Convolution::of(now.unknowns[k], now.expressions(), is_known ? least_cells : 0);
    if (!found) continue;
    reduction.rest = found->in_place_of(k, now);
    found->recover(reduction);
    reduction.working.emplace_back([words = found->in_words()] { return std::vector{words}; });
  }
  return reduction;
}

void convolve_sums(Expr& f, std::vector<Unknown>& discrete, double least_cells) {
  using enumeration::Convolution;
  for (std::size_t k = 0; k < discrete.size(); ++k) {
    if (discrete[k].node.size() == 1) continue;
    auto found = Convolution::of(discrete[k], Integrand{f, discrete}.roots(), least_cells);
    if (const auto apart = found ? std::nullopt : enumeration::with_seen_elements_apart({f, discrete}, k)) {
      found = Convolution::of(apart->over[k + 1], apart->roots(), least_cells);
      if (found) std::tie(f, discrete, k) = std::tuple(apart->f, apart->over, k + 1);
    }
    if (!found) continue;
    Unknown& array = discrete[k];
    array = found->total();
    const Substitution summed(found->sum_node(), array.node);
    f = summed(f);
    for (Unknown& other : discrete) other.prior = other.prior.rewritten(std::cref(summed));
  }
}

}  // namespace bmod
