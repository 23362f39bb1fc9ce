// f ~ MvNormal(m, K), and y ~ Normal(A f + b, noise), with K a kernel. K is never inverted: it is mostly singular but
// for its nugget, while A K A' + noise is not. Rasmussen and Williams (2006), sections 2.2 and 3.4.
#include <algorithm>

#include "lang/graph/affine.hpp"
#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/conjugate/working.hpp"
#include "stdlib/distributions/families.hpp"

namespace bmod::conjugate {
namespace {

// Whether every entry is a function of unknowns, as with a length scale, and not just a multiple of one.
bool has_unknown_shape(const Expr& covariance, std::size_t n) {
  return n > 2 && std::ranges::any_of(topological({&covariance, 1}), [&](const Expr& node) {
           return (node.is(Op::exp) || node->kind == Kind::special) && node.size() >= n * (n + 1) / 2;
         });
}

bool is_by_covariance(const Dist& dist) {
  return dist.family == kept_forms<mv_normal_forms>()[0].family && dist.count == 1;
}

// One observation of the process. Its noise is independent, or else is what another process has left.
struct Sighting {
  Term term;
  Affine line;

  std::size_t rows() const { return term.value.size(); }
  bool is_joint() const { return term.dist.traits().is_joint; }
  Expr noise() const {
    return is_joint() ? term.dist.parameter("cov") : diagonal_matrix(broadcast(square(term.dist.scale()), rows()));
  }

  // A times a matrix with n rows.
  Expr design_times(const Expr& matrix, std::size_t n) const {
    const std::size_t width = matrix.size() / n;
    if (line.rows == consecutive(rows())) {
      const Expr taken = take_rows(matrix, line.columns, width);
      return line.coefficients.is_all(1) ? taken : repeat_each(line.coefficients, width) * taken;
    }
    Index cells = line.columns;
    for (std::size_t k = 0; k < cells.size(); ++k) cells[k] += line.rows[k] * n;
    return matmul(scatter_add(line.coefficients, std::move(cells), rows() * n), matrix, {rows(), n, width});
  }

  // In units of the noise.
  Expr whitened(const Expr& matrix) const {
    const Expr scale = term.dist.scale();
    if (is_joint()) return trisolve(scale, matrix, rows());
    return matrix / (scale.size() == 1 ? scale : repeat_each(scale, matrix.size() / rows()));
  }
};

class Process {
 public:
  Process(const Dist& prior, std::vector<Sighting> sightings)
      : n_(prior.width), mean_(prior.location()), kernel_(prior.parameter("cov")), sightings_(std::move(sightings)) {
    for (const Sighting& sighting : sightings_) rows_ += sighting.rows();
    // With f = m + L z, the precision of z is I + B' B. Its factor T' T is taken with T lower, so L inverse(T) is too.
    lower_ = cholesky(kernel_, n_);
    design_ = stacked([&](const Sighting& s) { return s.whitened(s.design_times(lower_, n_)); });
    const Expr precision = matmul(design_, design_, {n_, rows_, n_, true}) + diagonal_matrix(broadcast(1.0, n_));
    upper_ = reversed(cholesky(reversed(precision), n_));
  }

  bool has_few_rows() const { return rows_ <= 2 * n_; }

  // One factorisation gives the data's density and the posterior mean.
  Dist by_rows(Ledger& ledger) const {
    const Expr cross = stacked([&](const Sighting& s) { return s.design_times(kernel_, n_); });
    const Expr turned = transpose(cross, rows_, n_);
    Expr covariance = stacked([&](const Sighting& s) { return s.design_times(turned, n_); });
    std::size_t first = 0;
    for (const Sighting& sighting : sightings_) {
      Index cells = consecutive(sighting.rows() * sighting.rows());
      for (std::uint32_t& cell : cells)
        cell = (first + cell / sighting.rows()) * rows_ + first + cell % sighting.rows();
      covariance = covariance + scatter_add(sighting.noise(), std::move(cells), rows_ * rows_);
      first += sighting.rows();
    }
    const Expr expected = stacked([&](const Sighting& s) { return s.line.offset + s.design_times(mean_, n_); });
    Term marginal = sightings_[0].term;
    marginal.value = stacked([](const Sighting& s) { return s.term.value; });
    marginal.dist = make_dist(FamilyId::mv_normal, {{expected, rows_}, {covariance, rows_ * rows_}}, 1, rows_);
    marginal.members.clear();
    ledger.add({marginal});
    const Expr factor = cholesky(covariance, rows_);
    const Expr weights = trisolve(factor, trisolve(factor, marginal.value - expected, rows_), rows_, true);
    return posterior(mean_ + matmul(cross, weights, {n_, rows_, 1, true}));
  }

  // The data's density is the joint one at the posterior mean, over the posterior's there.
  Dist by_points(Ledger& ledger, const Unknown& process) const {
    const Expr residuals = stacked(
        [&](const Sighting& s) { return s.whitened(s.term.value - s.line.offset - s.design_times(mean_, n_)); });
    const Expr pull = matmul(design_, residuals, {n_, rows_, 1, true});
    const Expr root = transpose(upper_, n_, n_), z = trisolve(root, trisolve(root, pull, n_, true), n_);
    const Expr centre = mean_ + matmul(lower_, z, {n_, n_, 1});
    const Substitution at_centre(process.node, centre);
    for (const Sighting& sighting : sightings_) ledger.add({sighting.term.rewritten(std::cref(at_centre))});
    Term prior = term_about(process, Term::Kind::observation, broadcast(0.0, n_));
    prior.dist = make_dist(FamilyId::normal, {z, 1.0}, n_);
    ledger.add({prior});
    ledger.add_marginal(static_cast<double>(n_) * special::log_sqrt_two_pi - sum(log(diagonal(root, n_))), process);
    return posterior(centre);
  }

 private:
  static Expr reversed(const Expr& x) {
    Index order = consecutive(x.size());
    std::ranges::reverse(order);
    return gather(x, std::move(order));
  }

  Expr stacked(const std::function<Expr(const Sighting&)>& piece) const {
    return for_each_member(sightings_.size(), [&](std::size_t k) { return piece(sightings_[k]); });
  }

  Dist posterior(const Expr& centre) const {
    const Expr turned = trisolve(transpose(upper_, n_, n_), transpose(lower_, n_, n_), n_, true);
    return {kept_forms<mv_normal_forms>()[2].family, {{centre, n_}, {transpose(turned, n_, n_), n_ * n_}}, {}, 1, n_};
  }

  std::size_t n_, rows_ = 0;
  Expr mean_, kernel_;
  std::vector<Sighting> sightings_;
  Expr lower_, design_, upper_;
};

std::optional<Sighting> sighting_in(const Use& use, const Expr& process) {
  const Dist& dist = use.term.dist;
  if (!use.is_observation() || use.owner || !use.weight.is_all(1) || !use.term.value.known()) return std::nullopt;
  if (!dist.is(FamilyId::normal) && !is_by_covariance(dist)) return std::nullopt;
  if (depends_on(dist.args[1].value, process)) return std::nullopt;
  std::optional<Affine> line = AffineReader({&process, 1}).read(broadcast(dist.location(), dist.size()));
  return line ? std::optional(Sighting{use.term, std::move(*line)}) : std::nullopt;
}

}  // namespace

bool collapse_process(Ledger& ledger, std::size_t k) {
  // The Gaussian block is better at short vectors, and at unknown scales for as long as it can decouple them.
  constexpr std::size_t most_for_block = 100, most_for_block_with_scales = 600, most_cells = 20'000'000;
  const Unknown& process = ledger.unknown(k);
  const std::size_t n = process.prior.width;
  if (!is_by_covariance(process.prior)) return false;
  const Expr kernel = process.prior.parameter("cov");
  const bool needs_this = n > most_for_block_with_scales || has_unknown_shape(kernel, n);
  if (!needs_this && (n <= most_for_block || !kernel.known())) return false;

  const std::vector<std::size_t> ids = ledger.uses_of(k);
  std::vector<Sighting> sightings;
  std::vector<Use> uses;
  std::size_t cells = 0;
  for (const std::size_t id : ids) {
    std::optional<Sighting> sighting = sighting_in(uses.emplace_back(ledger.use(id)), process.node);
    if (!sighting || (!needs_this && !sighting->term.dist.args[1].value.known())) return false;
    cells += sightings.emplace_back(std::move(*sighting)).rows() * n;
  }
  if (cells > std::max(most_cells, 2 * n * n)) return false;

  const Process whole(process.prior, std::move(sightings));
  ledger.retire(ids);
  ledger.settle(k, whole.has_few_rows() ? whole.by_rows(ledger) : whole.by_points(ledger, process));
  ledger.explain([process, uses] {
    using notation::math;
    Sections out({&process, 1}, uses, "");
    out.prior.push_back(fmt::format("Call its mean {} and its covariance {}.", math("m"), math("K")));
    out.likelihood.push_back(
        fmt::format("The means are {}, so under the prior the data are Normal with mean {} and covariance {}.",
                    math(fmt::format("A {} + b", out.x)), math("A m + b"), math("S = A K A' + noise")));
    out.update = {fmt::format("The posterior is Normal, with {} and {}.", math("mean = m + K A' S^(-1) (y - A m - b)"),
                              math("cov = K - K A' S^(-1) A K"))};
    return out.lines();
  });
  return true;
}

}  // namespace bmod::conjugate
