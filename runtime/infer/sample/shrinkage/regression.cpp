#include "runtime/infer/sample/shrinkage/regression.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/affine.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/owners.hpp"
#include "runtime/infer/reduce/gaussian/residuals.hpp"
#include "runtime/infer/reduce/unmixing.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::shrinkage {
namespace {

// Fewer switches can be enumerated, unless that is done afresh at each point of a plane. With few coefficients to a row
// the exact steps or the gradient do well.
constexpr std::size_t least_columns = 12, least_beside_two_shared = 8;
constexpr std::size_t least_in_a_row = 6, most_shared = 8;
constexpr double most_sweep_cost = 1e7, most_cells = 2e7;

bool may_have_locals(const Part& part) {
  std::size_t arrays = 0;
  for (const Unknown& unknown : part.unknowns)
    arrays += unknown.node.size() < least_beside_two_shared ? 0 : unknown.prior.parts.empty() ? 1 : 2;
  return arrays > 1 && std::ranges::any_of(part.terms, has_rows);
}

// The nodes at which e stops being linear with known coefficients.
std::vector<Expr> linear_inputs(const Expr& e) {
  const auto passes = [](const Expr& node) {
    return !node.known() && node->kind != Kind::unknown && node->kind != Kind::custom &&
           is_linear_in(node, [&](std::size_t k) { return !node.arg(k).known(); });
  };
  std::vector<Expr> nodes = topological({&e, 1}, passes);
  std::erase_if(nodes, [&](const Expr& node) { return node.known() || passes(node); });
  return nodes;
}

// The prior of the variance under which a Normal has the standard form of this distribution, if there is one.
std::optional<Dist> variance_behind(const Dist& prior) {
  if (prior.is(FamilyId::laplace)) return make_dist(FamilyId::exponential, {0.5}, prior.count);
  if (!prior.is(FamilyId::student_t) && !prior.is(FamilyId::cauchy)) return std::nullopt;
  const Expr half = prior.is(FamilyId::cauchy) ? 0.5 : prior.parameter("df") / 2;
  return make_dist(FamilyId::inverse_gamma, {half, half}, prior.count);
}

// Heavy-tailed coefficients become Normal ones, each with a variance of its own.
Part with_normal_slabs(Part part) {
  std::vector<Unknown> unknowns;
  for (Unknown& slab : part.unknowns) {
    const std::size_t n = slab.node.size();
    if (const std::optional<Dist> prior = n < least_beside_two_shared ? std::nullopt : variance_behind(slab.prior)) {
      Unknown& variance = unknowns.emplace_back(slab);
      variance.node = Expr::unknown(combine(slab.node.key(), key_of("variance")), n, {0, infinity});
      variance.prior = *prior;
      slab.prior = make_dist(FamilyId::normal, {slab.prior.location(), slab.prior.scale() * sqrt(variance.node)}, n);
    }
    unknowns.push_back(std::move(slab));
  }
  return {std::move(unknowns), std::move(part.terms)};
}

class Reader {
 public:
  explicit Reader(const Part& part) : part_(part) {}

  // `declared` are the values to report, in terms of the part's unknowns.
  std::optional<Regression> read(const Expr& declared) && {
    if (!find_rows() || !find_coefficients() || !find_locals() || !find_design()) return std::nullopt;
    const Unconstrained space(shared_);
    if (space.free.size() > most_shared) return std::nullopt;
    found_.shared = space.free;
    integrate_out(declared);
    for (Expr* e : {&found_.means, &found_.variances, &found_.log_priors, &found_.log_density, &found_.precision,
                    &found_.pull, &found_.values, &found_.of_weights})
      if (*e) *e = space.in_free(in_scores_(*e));
    found_.log_density = found_.log_density + space.log_density();
    return std::move(found_);
  }

 private:
  bool find_rows() {
    const Term& longest = *std::ranges::max_element(
        part_.terms, {}, [](const Term& term) { return has_rows(term) ? term.value.size() : 0; });
    for (const Term& term : part_.terms) {
      if (&term != &longest) shared_.terms.push_back(term);
    }
    rows_ = rows_of(longest);
    const conjugate::ScaleFactors scale = conjugate::factor_scale(rows_.scale);
    sd_ = scale.base;
    multipliers_ = scale.multipliers;
    return sd_.size() == 1 && multipliers_.known() && multipliers_.range().low > 0;
  }

  Expr of_noise() const { return rows_.weights ? sd_ + rows_.log_prior : sd_; }

  // They are Normal and childless, and each enters one column, linearly.
  bool find_coefficients() {
    std::vector<Expr> elsewhere = Part{part_.unknowns, shared_.terms}.expressions(), means, sds;
    elsewhere.push_back(of_noise());
    const UnknownSet tied(unknowns_in(elsewhere));
    for (const Unknown& unknown : part_.unknowns) {
      if (!unknown.prior.is(FamilyId::normal) || tied.contains(unknown.node)) {
        others_.push_back(unknown);
        continue;
      }
      coefficients_.push_back(unknown.node);
      means.push_back(broadcast(unknown.prior.location(), unknown.node.size()));
      sds.push_back(broadcast(unknown.prior.scale(), unknown.node.size()));
    }
    inputs_ = linear_inputs(rows_.predictor);
    if (coefficients_.empty() || inputs_.empty()) return false;
    const Expr all = concat(inputs_);
    const std::size_t p = found_.columns = all.size();
    const auto n = static_cast<double>(rows_.data.size()), columns = static_cast<double>(p),
               m = std::min(n, columns + 1);
    if (m * (rows_.weights ? n : m) * columns > most_sweep_cost || n * columns > most_cells) return false;
    std::optional<Affine> entries = AffineReader(coefficients_).read(all);
    if (!entries || entries->rows.empty() || has_repeats(entries->columns)) return false;
    entries_ = std::move(*entries);
    prior_means_ = concat(std::move(means));
    prior_sds_ = concat(std::move(sds));
    found_.means = entries_.offset + by_column(prior_means_);
    found_.variances =
        scatter_add(square(entries_.coefficients * gather(prior_sds_, entries_.columns)), entries_.rows, p);
    return true;
  }

  Expr by_column(const Expr& coefficients) const {
    return scatter_add(entries_.coefficients * gather(coefficients, entries_.columns), entries_.rows, found_.columns);
  }

  // The column of each element, if no two share one and each has one.
  std::optional<Index> own_columns(const Unknown& unknown) const {
    const std::size_t n = unknown.node.size();
    const std::optional<Index> owner = owners(found_.means + found_.variances, unknown.node);
    if (!owner) return std::nullopt;
    Index columns(n), elements;
    for (std::uint32_t j = 0; j < owner->size(); ++j) {
      if ((*owner)[j] < n) columns[elements.emplace_back((*owner)[j])] = j;
    }
    return elements.size() == n && !has_repeats(elements) ? std::optional(columns) : std::nullopt;
  }

  bool find_locals() {
    std::vector<Expr> elsewhere = Part{others_, shared_.terms}.expressions();
    elsewhere.push_back(of_noise());
    const UnknownSet tied(unknowns_in(elsewhere));
    found_.log_priors = broadcast(0.0, found_.columns);
    for (const Unknown& unknown : others_) {
      const Support support = unknown.prior.support();
      if (!unknown.prior.has_density() || unknown.prior.is_improper()) return false;
      const std::vector<double> values = support.few_values(lanes);
      const bool may_be_local = unknown.prior.width == 1 && !tied.contains(unknown.node) &&
                                depends_on(found_.variances, unknown.node) &&
                                (support.kind == Support::Kind::real || !values.empty());
      if (const std::optional<Index> columns = may_be_local ? own_columns(unknown) : std::nullopt) {
        add_local(unknown, {unknown.node, *columns, values});
      } else if (support.is_continuous()) {
        shared_.unknowns.push_back(unknown);
      } else {
        return false;
      }
    }
    return std::ranges::any_of(found_.locals, [&](const Local& local) {
      return local.node.size() >=
             (local.values.empty() || shared_.size() < 2 ? least_columns : least_beside_two_shared);
    });
  }

  void add_local(const Unknown& unknown, Local local) {
    Expr log_prior = unknown.prior.log_density(unknown.node);
    if (local.values.empty()) {
      local.node = Expr::unknown(combine(unknown.node.key(), key_of("local score")), unknown.node.size());
      const Spread spread = unknown.prior.spread().value_or(Spread{0.0, 1.0});
      const Expr value = constrain(unknown, spread.location + spread.scale * local.node).value;
      log_prior = log_prior + log(abs(gradient(value, {&local.node, 1})[0]));
      in_scores_.set(unknown.node, value);
    }
    found_.log_priors = found_.log_priors + scatter_add(log_prior, local.columns, found_.columns);
    found_.locals.push_back(std::move(local));
  }

  // Weights slow the Gibbs steps. So the gradient does better, unless there are switches or the noise can vanish.
  bool is_worth_weights() const {
    return std::ranges::any_of(found_.locals, [](const Local& local) { return !local.values.empty(); }) ||
           (rows_.data.size() <= found_.columns && !sd_.known());
  }

  bool find_design() {
    const std::size_t n = rows_.data.size(), p = found_.columns;
    if (rows_.weights && !is_worth_weights()) return false;
    const Expr b = Expr::unknown(key_of("columns of a regression"), p);
    Substitution as_columns;
    for (std::size_t first = 0; const Expr& input : inputs_)
      as_columns.set(input, slice(b, std::exchange(first, first + input.size()), input.size()));
    const std::optional<Affine> line =
        AffineReader({&b, 1}).read(broadcast(as_columns(rows_.predictor), n) / multipliers_);
    if (!line || !line->coefficients.known() || !line->offset.known()) return false;
    std::vector<double> table(n * (p + 1));  // the data are its last column
    for (std::size_t k = 0; k < line->rows.size(); ++k)
      table[line->rows[k] * (p + 1) + line->columns[k]] = line->coefficients.value(k);
    if (static_cast<std::size_t>(std::ranges::count_if(table, [](double x) { return x != 0; })) < least_in_a_row * n)
      return false;
    const Expr data = rows_.data / multipliers_ - line->offset;
    for (std::size_t i = 0; i < n && !rows_.weights; ++i) table[i * (p + 1) + p] = data.value(i);
    if (n > p + 1 && !rows_.weights) table = dense::upper_factor(table, p + 1);
    const std::size_t m = found_.rows = table.size() / (p + 1);
    const Expr by_columns = transpose(Expr(std::move(table)), m, p + 1);
    found_.design = slice(by_columns, 0, p * m)->values;
    data_ = rows_.weights ? data : slice(by_columns, p * m, m);
    if (rows_.weights && n > p + 1) return condense_weighted_rows();
    const Expr sds = rows_.weights ? 1 / sqrt(rows_.weights) : broadcast(1.0, m);
    noise_covariance_ = diagonal_matrix(square(sds));
    as_noise_ = [sds](const Expr& z) { return sds * z; };
    return true;
  }

  // Many weighted rows say as much as their least squares fit, which lies round the coefficients themselves.
  bool condense_weighted_rows() {
    const std::size_t n = found_.rows, p = found_.columns;
    const Expr design(found_.design), identity = diagonal_matrix(broadcast(1.0, p)),
                                      products = products_of(transpose(design, p, n), n, p, rows_.weights);
    const Expr if_even = Substitution(rows_.weights, broadcast(1.0, n))(products);
    if (!less(1e-10 * diagonal(if_even, p), square(diagonal(cholesky(if_even, p), p))).is_all(1)) return false;
    const Expr root = cholesky(products, p), inverse = trisolve(root, identity, p);
    const Expr fit = trisolve(root, trisolve(root, matmul(design, rows_.weights * data_, {p, n, 1}), p), p, true);
    misfit_ = sum(rows_.weights * square(data_ - matmul(design, fit, {n, p, 1, true, false})));
    std::tie(found_.rows, found_.design, data_) = std::tuple(p, identity->values, fit);
    noise_covariance_ = matmul(inverse, inverse, {p, p, p, true, false});
    as_noise_ = [root, p](const Expr& z) { return trisolve(root, z, p, true); };
    return true;
  }

  // Aᵀ diag(weights) A, for a known A of p rows by m. The products of its columns are known, and only one triangle of
  // them is needed.
  static Expr products_of(const Expr& table, std::size_t p, std::size_t m, const Expr& weights) {
    std::vector<double> products;
    Index mirrored(m * m);
    for (std::size_t a = 0; a < m; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        mirrored[a * m + b] = mirrored[b * m + a] = products.size() / p;
        for (std::size_t j = 0; j < p; ++j) products.push_back(table.value(j * m + a) * table.value(j * m + b));
      }
    }
    const Dimensions dimensions{products.size() / p, p, 1};
    return gather(matmul(Expr(std::move(products)), broadcast(weights, p), dimensions), std::move(mirrored));
  }

  // The coefficients come back as a draw from their prior, moved by what that leaves of the data (Bhattacharya,
  // Chakraborty and Mallick 2016).
  void integrate_out(const Expr& declared) {
    const std::size_t m = found_.rows, p = found_.columns, count = prior_means_.size();
    const Expr design(found_.design), identity = diagonal_matrix(broadcast(1.0, m));
    const auto fitted = [&](const Expr& b) { return matmul(design, b, {m, p, 1, true, false}); };
    const Expr root = cholesky(products_of(design, p, m, found_.variances) + square(sd_) * noise_covariance_, m);
    const Expr residuals = data_ - fitted(found_.means), inverse = trisolve(root, identity, m);
    const auto solved = [&](const Expr& x) { return trisolve(root, trisolve(root, x, m), m, true); };
    const auto dropped = static_cast<double>(rows_.data.size() - m);
    const Expr is_valid = both(less(0.0, sd_), less_equal(0.0, reduce(Op::min, prior_sds_)));
    found_.log_density = sum(found_.log_priors) - 0.5 * sum(square(trisolve(root, residuals, m))) -
                         sum(log(diagonal(root, m))) + select(is_valid, -dropped * log(sd_), -infinity);
    if (rows_.weights)
      found_.log_density = found_.log_density + rows_.log_prior - (sd_.known() ? 0.0 : misfit_ / (2 * square(sd_)));
    found_.precision = matmul(inverse, inverse, {m, m, m, true, false});
    found_.pull = solved(residuals);

    found_.noise = Expr::unknown(key_of("noise of a regression"), count + m);
    const Expr deviations = prior_sds_ * slice(found_.noise, 0, count);
    const Expr left = residuals - fitted(by_column(deviations)) - sd_ * as_noise_(slice(found_.noise, count, m));
    const Expr pulls = entries_.coefficients * gather(matmul(design, solved(left), {p, m, 1}), entries_.rows);
    const Expr drawn = prior_means_ + deviations + square(prior_sds_) * scatter_add(pulls, entries_.columns, count);
    Substitution as_drawn;
    for (std::size_t first = 0; const Expr& node : coefficients_)
      as_drawn.set(node, slice(drawn, std::exchange(first, first + node.size()), node.size()));
    found_.values = as_drawn(declared);
    if (!rows_.weights) return;
    std::tie(found_.weights, found_.draw_weight) = std::pair(rows_.weights, rows_.draw_weight);
    found_.of_weights = as_drawn(concat({rows_.first, rows_.second}));
  }

  const Part& part_;
  Rows rows_;
  Expr sd_, multipliers_, data_, misfit_ = 0.0;
  Expr noise_covariance_;                      // of `data_`, where `sd_` is 1
  std::function<Expr(const Expr&)> as_noise_;  // from standard Normal numbers
  std::vector<Expr> coefficients_, inputs_;    // the Normal unknowns, and the nodes that the columns multiply
  Affine entries_;                             // the second in terms of the first
  Expr prior_means_, prior_sds_;
  std::vector<Unknown> others_;
  Part shared_;
  Substitution in_scores_;
  Regression found_;
};

}  // namespace

std::vector<Expr> Regression::state() const {
  std::vector<Expr> nodes;
  if (shared.size() > 0) nodes.push_back(shared);
  for (const Local& local : locals) nodes.push_back(local.node);
  if (weights) nodes.push_back(weights);
  return nodes;
}

std::optional<Regression> find_regression(const Part& declared) {
  if (!may_have_locals(declared)) return std::nullopt;
  const Reduction unmixed = unmix_priors(declared, Unmix::normals_too);
  const Part& part = unmixed.removed_any() ? unmixed.rest : declared;
  const Expr values = unmixed.defined()(concat(declared.nodes()));
  if (std::optional<Regression> found = Reader(part).read(values)) return found;
  // Without switches the gradient does better.
  if (std::ranges::none_of(part.unknowns, is_label_array)) return std::nullopt;
  return Reader(with_normal_slabs(part)).read(values);
}

}  // namespace bmod::shrinkage
