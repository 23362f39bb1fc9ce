// p ~ Dirichlet(α),  y ~ Categorical(p) or Multinomial(n, p)   ⇒   p | y ~ Dirichlet(α + counts)
#include <algorithm>

#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/conjugate/working.hpp"
#include "stdlib/conjugate/rule.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod::conjugate {
namespace {

struct Counts {
  std::vector<Expr> amounts;
  Index elements;
  Expr log_constant = 0.0;
};

bool count_labels(const Term& term, const Index& elements, std::size_t width, Counts& counts) {
  const Expr values = term.dist.parameter("values");
  if (!term.value.known() || !values.known() || values.size() != width) return false;
  std::unordered_map<double, std::size_t> positions;
  for (std::size_t j = 0; j < width; ++j) positions.emplace(values.value(j), j);
  if (positions.size() < width) return false;
  for (std::size_t i = 0; i < term.dist.count; ++i) {
    const auto found = positions.find(term.value.value(i));
    if (found == positions.end()) return false;
    counts.elements.push_back(elements[(i * width + found->second) % elements.size()]);
  }
  counts.amounts.push_back(broadcast(1.0, term.dist.count));
  return true;
}

void count_totals(const Term& term, const Index& elements, Counts& counts) {
  const Expr totals = sum(term.value, term.dist.count);
  for (std::size_t i = 0; i < term.value.size(); ++i) counts.elements.push_back(elements[i % elements.size()]);
  counts.amounts.push_back(term.value);
  const Expr log_orders = select(equal(totals, term.dist.parameter("n")), lgamma(totals + 1), -infinity);
  counts.log_constant = counts.log_constant + sum(log_orders) - sum(lgamma(term.value + 1));
}

Outcome count(const Unknown& unknown, const Use& use, Counts& counts) {
  if (!use.is_observation() || !use.weight.is_all(1)) return refusal_in_formula(unknown, use);
  const Dist& dist = use.term.dist;
  const std::size_t width = unknown.prior.width;
  const bool is_multinomial = dist.is(FamilyId::multinomial);
  if (!is_multinomial && !dist.is(FamilyId::categorical) && !dist.is(FamilyId::choice)) {
    return refusal_at(unknown, fmt::format("has a prior that is not conjugate to the {} distribution", dist.name()),
                      use);
  }
  const std::optional<Index> elements = simplex_elements(dist.parameter("p"), unknown.node, width);
  if (!elements || (is_multinomial && (dist.width != width || depends_on(dist.parameter("n"), unknown.node)))) {
    return refusal_at(unknown, "is transformed in the probabilities", use);
  }
  if (is_multinomial) {
    count_totals(use.term, *elements, counts);
  } else if (!count_labels(use.term, *elements, width, counts)) {
    return refusal_at(unknown, "cannot be counted from the values", use);
  }
  return std::nullopt;
}

struct DirichletWorking {
  Unknown unknown;
  Expr alpha, counts, log_constant, log_gain;

  void operator()(Sections& out) const {
    using notation::math;
    const auto formula = [&](std::string_view what, std::string_view text) {
      return math(out.density_of(what) + " ∝ " + notation::filled(text, {{"x", out.x}}));
    };
    out.prior.push_back(formula("x", "Π x_k^(alpha_k - 1)"));
    out.likelihood.push_back(
        fmt::format("{}, where {} counts the outcome {}.", formula("y | x", "Π x_k^(n_k)"), math("n_k"), math("k")));
    out.update = {
        formula("x | y", "Π x_k^(alpha_k + n_k - 1)"),
        fmt::format("This is the form of the Dirichlet density, with the counts added to {}.", math("alpha"))};
    if (!counts.known() || !alpha.known()) return;
    std::ranges::move(element_table(unknown.name, unknown.shape,
                                    {{"prior alpha", alpha}, {"count", counts}, {"posterior alpha", alpha + counts}}),
                      std::back_inserter(out.update));
    if (unknown.prior.count > 1 || !log_constant.known()) return;
    if (sum(counts).value() > 0) {
      out.maximum = element_table(unknown.name, unknown.shape, {{"count", counts}, {"share", counts / sum(counts)}});
      out.maximum.insert(out.maximum.begin(), fmt::format("The likelihood is greatest at the observed shares, {}.",
                                                          math("n_k / " + show(sum(counts)))));
    }
    const auto beta = [](const Expr& values) {
      const std::string list = show(values);
      return fmt::format("B({})", list.substr(1, list.size() - 2));
    };
    if (alpha.size() < 2) return;
    const std::string orders = notation::from_log(log_constant.value());
    out.evidence = {
        fmt::format("The factors that were left out of the likelihood come to {}.", math(orders)),
        fmt::format("The integral of {} is {}.", math(notation::filled("Π x_k^(a_k - 1)", {{"x", out.x}})),
                    math("B(a) = (Π Γ(a_k)) / Γ(Σ a_k)")),
        math(notation::equation({out.integral(), fmt::format("{} * {} / {}", orders, beta(alpha + counts), beta(alpha)),
                                 notation::from_log((log_constant + log_gain).value())}))};
  }
};

}  // namespace

std::optional<Index> simplex_elements(const Expr& p, const Expr& unknown, std::size_t width) {
  const std::optional<PowerLaw> law = PowerLawReader(unknown).read(p);
  if (!law || law->power != 1 || !law->coefficients.is_all(1) || law->columns.size() != p.size() ||
      p.size() % width != 0)
    return std::nullopt;
  Index row(width);
  for (auto first = law->columns.begin(); first != law->columns.end(); first += std::ssize(row)) {
    std::partial_sort_copy(first, first + std::ssize(row), row.begin(), row.end());
    if (row[0] % width != 0 || row.back() != row[0] + width - 1 || std::ranges::adjacent_find(row) != row.end())
      return std::nullopt;
  }
  return law->columns;
}

Outcome collapse_dirichlet(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  Counts counts;
  std::vector<Use> uses;
  for (const std::size_t id : ledger.uses_of(k)) {
    if (Outcome refusal = ledger.check_owner(k, id)) return refusal;
    if (Outcome refusal = count(unknown, uses.emplace_back(ledger.use(id)), counts)) return refusal;
  }
  const std::size_t members = unknown.prior.count, width = unknown.prior.width;
  const Expr alpha = every_row(unknown.prior.parameter("alpha"), width, members);
  const Expr added = scatter_add(concat(counts.amounts), counts.elements, unknown.node.size());
  const Dist posterior = make_dist(FamilyId::dirichlet, {DistArgument{alpha + added, width}}, members, width);
  const Expr log_gain = sum(log_rising(alpha, added) + log_ordered(0.0, alpha)) -
                        sum(log_rising(sum(alpha, members), sum(added, members)));

  conclude(ledger, k, std::move(uses), posterior, counts.log_constant + log_gain,
           DirichletWorking{unknown, alpha, added, counts.log_constant, log_gain});
  return std::nullopt;
}

}  // namespace bmod::conjugate
