#include "runtime/infer/reduce/factors.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/affine.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "lang/numeric/special.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/element_keys.hpp"

namespace bmod {
namespace factors {
namespace {

constexpr std::size_t least_scores = 16, most_factors = 16, most_kinds = 48;
// Fewer are the scales of an ordinary hierarchy, whose effects go together with its coefficients.
constexpr std::size_t least_loadings = 3;

// Rows that share no score with any others. Each list is in rising order.
struct Subject {
  Index rows, scores, entries;
};

// The observations as offset + coefficients * standard scores + Normal noise.
struct Rows {
  Expr data, sd;
  Affine mean;
};

bool has_normal_members(const Dist& prior) {
  return prior.is(FamilyId::normal) || (prior.is(FamilyId::mv_normal) && prior.width <= most_factors &&
                                        prior.scale().size() == prior.width * prior.width);
}

Expr from_standard(const Dist& prior, const Expr& standard) {
  if (prior.is(FamilyId::normal)) return prior.location() + prior.scale() * standard;
  const Expr mean = prior.parameter("mean");
  return tile(mean, prior.size() / mean.size()) +
         matmul(standard, prior.parameter("cholesky"), {prior.count, prior.width, prior.width, false, true});
}

std::vector<Subject> subjects_of(const Affine& mean, std::size_t scores) {
  Index leaders = consecutive(scores);
  const auto leader = [&](std::uint32_t score) {
    while (leaders[score] != score) score = leaders[score] = leaders[leaders[score]];
    return score;
  };
  for (std::size_t k = 1; k < mean.rows.size(); ++k) {
    if (mean.rows[k] == mean.rows[k - 1]) leaders[leader(mean.columns[k])] = leader(mean.columns[k - 1]);
  }
  std::vector<Subject> subjects(scores);
  for (std::uint32_t score = 0; score < scores; ++score) subjects[leader(score)].scores.push_back(score);
  for (std::uint32_t k = 0; k < mean.rows.size(); ++k) {
    Subject& subject = subjects[leader(mean.columns[k])];
    if (subject.rows.empty() || subject.rows.back() != mean.rows[k]) subject.rows.push_back(mean.rows[k]);
    subject.entries.push_back(k);
  }
  std::erase_if(subjects, [](const Subject& subject) { return subject.rows.empty(); });
  return subjects;
}

// Where an entry lies in the subject's matrix of loadings.
std::uint32_t cell_of(const Subject& subject, const Affine& mean, std::size_t entry) {
  const auto rank = [](const Index& sorted, std::uint32_t x) {
    return static_cast<std::size_t>(std::ranges::lower_bound(sorted, x) - sorted.begin());
  };
  return static_cast<std::uint32_t>(rank(subject.rows, mean.rows[entry]) * subject.scores.size() +
                                    rank(subject.scores, mean.columns[entry]));
}

// Subjects with the same loadings and noise. Gaps in the data make several such kinds.
std::vector<std::vector<Subject>> kinds_of(std::vector<Subject> subjects, const Rows& rows) {
  const std::vector<Key> loadings = element_keys(rows.mean.coefficients), spreads = element_keys(rows.sd);
  std::map<Key, std::vector<Subject>> by_key;
  for (Subject& subject : subjects) {
    Key key = subject.scores.size();
    for (const std::size_t k : subject.entries)
      key = combine(combine(key, cell_of(subject, rows.mean, k)), loadings[k]);
    for (const std::size_t row : subject.rows) key = combine(key, spreads[row]);
    by_key[key].push_back(std::move(subject));
  }
  std::vector<std::vector<Subject>> kinds;
  for (auto& [key, kind] : by_key) kinds.push_back(std::move(kind));
  return kinds;
}

// The algebra for one kind of subject. Residuals have a row for each subject.
class KindOfSubject {
 public:
  KindOfSubject(std::span<const Subject> subjects, const Rows& rows)
      : count_(subjects.size()), width_(subjects[0].rows.size()), factors_(subjects[0].scores.size()) {
    const Subject& first = subjects[0];
    Index cells, all_rows;
    for (const std::size_t k : first.entries) cells.push_back(cell_of(first, rows.mean, k));
    for (const Subject& subject : subjects) all_rows.insert(all_rows.end(), subject.rows.begin(), subject.rows.end());
    sd_ = narrow(rows.sd, first.rows);
    loadings_ = scatter_add(narrow(rows.mean.coefficients, first.entries), cells, width_ * factors_) /
                repeat_each(sd_, factors_);
    root_ = cholesky(matmul(loadings_, loadings_, {factors_, width_, factors_, true, false}) +
                         diagonal_matrix(broadcast(1.0, factors_)),
                     factors_);
    data_ = gather(rows.data, all_rows);
    offsets_ = narrow(rows.mean.offset, all_rows);
  }

  // A sum of squares that has no difference in it, so it keeps its digits as some noise nears 0.
  Expr log_density() const {
    const Expr residuals = standardised(fewest_residuals()), scores = mean_scores(residuals);
    const Expr fitted = matmul(scores, loadings_, {residuals.size() / width_, factors_, width_, true, true});
    const Expr each = sum(log(sd_)) + sum(log(diagonal(root_, factors_))) + special::log_sqrt_two_pi * width_;
    return -0.5 * (sum(square(residuals - fitted)) + sum(square(scores))) - static_cast<double>(count_) * each;
  }

  // A row for each subject, as `noise` has.
  Expr scores(const Expr& noise) const {
    const Expr spread = trisolve(root_, transpose(noise, count_, factors_), factors_, true);
    return transpose(mean_scores(standardised(data_ - offsets_)) + spread, factors_, count_);
  }

 private:
  Expr standardised(const Expr& residuals) const { return residuals / tile(sd_, residuals.size() / width_); }

  // A row for each factor.
  Expr mean_scores(const Expr& residuals) const {
    const Expr pulls = matmul(loadings_, residuals, {factors_, width_, residuals.size() / width_, true, true});
    return trisolve(root_, trisolve(root_, pulls, factors_), factors_, true);
  }

  // Rows with the same sums of squares and products as the residuals.
  Expr fewest_residuals() const {
    const auto triangle = [&](const Expr& known) { return Expr(dense::upper_factor(known.values(), width_)); };
    const Expr residuals = data_ - offsets_;
    if (count_ <= width_ + 1) return residuals;
    if (residuals.known()) return triangle(residuals);
    const std::vector<Key> keys = element_keys(offsets_);
    if (!std::ranges::equal(std::span(keys).subspan(width_), std::span(keys).first(keys.size() - width_)))
      return residuals;
    const auto count = static_cast<double>(count_);
    const Expr mean = sum(transpose(data_, count_, width_), width_) / count;
    return concat(
        {triangle(data_ - tile(mean, count_)), std::sqrt(count) * (mean - narrow(offsets_, consecutive(width_)))});
  }

  std::size_t count_, width_, factors_;
  Expr sd_, loadings_;  // the loadings are in units of the sd of their rows
  Expr root_;           // of the precision of a subject's scores
  Expr data_, offsets_;
};

// The longest arrays with Normal priors and no children.
std::vector<Unknown> likely_scores(const Part& part) {
  std::size_t longest = least_scores;
  for (const Unknown& unknown : part.unknowns) longest = std::max(longest, unknown.node.size());
  std::vector<Unknown> scores;
  for (const Unknown& unknown : part.unknowns) {
    if (unknown.node.size() < longest || !has_normal_members(unknown.prior)) continue;
    const UnknownSet own(unknown.node);
    if (std::ranges::none_of(part.unknowns, [&](const Unknown& child) { return has_parent_among(child, own); }))
      scores.push_back(unknown);
  }
  return scores;
}

std::size_t numbers_in(const Expr& e) {
  std::size_t count = 0;
  for (const Expr& unknown : unknowns_in(e)) count += unknown.size();
  return count;
}

class Collapse {
 public:
  Collapse(const Part& part, std::vector<Unknown> scores) : part_(part), scores_{std::move(scores)} {
    noise_ = make_noise(scores_.unknowns[0], scores_.size());
    noise_.role = Unknown::Role::internal;
    standard_ = Expr::unknown(combine(noise_.node.key(), key_of("standard")), scores_.size());
  }

  Reduction run() {
    const std::optional<Rows> rows = read_rows();
    if (!rows || numbers_in(rows->mean.coefficients) < least_loadings) return {};
    std::vector<Subject> subjects = subjects_of(rows->mean, standard_.size());
    const std::size_t count = subjects.size();
    const auto is_wide = [](const Subject& subject) { return subject.scores.size() > most_factors; };
    if (count == 0 || std::ranges::any_of(subjects, is_wide)) return {};
    const std::vector<std::vector<Subject>> kinds = kinds_of(std::move(subjects), *rows);
    if (kinds.size() > std::min(most_kinds, count / 3)) return {};
    record(*rows, kinds);
    reduction_.working.emplace_back([names = scores_.names(), count] {
      return std::vector{
          fmt::format("{} holds the Normal scores of {} subjects that share their loadings, so it is "
                      "integrated out of all at once",
                      names, count)};
    });
    return std::move(reduction_);
  }

 private:
  std::vector<std::pair<Expr, Expr>> scores_at(const Expr& standard) const {
    std::vector<std::pair<Expr, Expr>> values;
    for (std::size_t first = 0; const Unknown& score : scores_.unknowns) {
      values.emplace_back(score.node, from_standard(score.prior, slice(standard, first, score.node.size())));
      first += score.node.size();
    }
    return values;
  }

  // Nothing unless the scores enter only the means of Normal observations. What is left goes into the reduction.
  std::optional<Rows> read_rows() {
    const UnknownSet set(scores_.nodes());
    const auto mentions = [&](const Expr& e) { return depends_on(e, set); };
    std::vector<Expr> data, means, sds;
    for (const Term& term : part_.terms) {
      if (std::ranges::none_of(term.expressions(), mentions)) {
        reduction_.rest.terms.push_back(term);
        continue;
      }
      if (term.kind != Term::Kind::observation || !term.dist.is(FamilyId::normal) || !term.value.known() ||
          mentions(term.dist.scale()))
        return std::nullopt;
      observed_ = &term;
      data.push_back(term.value);
      means.push_back(broadcast(term.dist.location(), term.value.size()));
      sds.push_back(broadcast(term.dist.scale(), term.value.size()));
    }
    if (data.empty() || concat(data).size() <= standard_.size()) return std::nullopt;
    std::ranges::copy_if(part_.unknowns, std::back_inserter(reduction_.rest.unknowns),
                         [&](const Unknown& unknown) { return !set.contains(unknown.node); });
    Substitution in_standard;
    for (const auto& [node, value] : scores_at(standard_)) in_standard.set(node, value);
    std::optional<Affine> mean = AffineReader({&standard_, 1}).read(in_standard(concat(std::move(means))));
    if (!mean) return std::nullopt;
    return Rows{concat(std::move(data)), concat(std::move(sds)), std::move(*mean)};
  }

  void record(const Rows& rows, const std::vector<std::vector<Subject>>& kinds) {
    Expr total = 0.0;
    std::vector<Expr> pieces{noise_.node};  // a score that no row sees keeps its prior
    Index places = consecutive(standard_.size());
    std::uint32_t next = standard_.size();
    for (const std::vector<Subject>& subjects : kinds) {
      const KindOfSubject kind(subjects, rows);
      Index scores;
      for (const Subject& subject : subjects) scores.insert(scores.end(), subject.scores.begin(), subject.scores.end());
      for (const std::size_t score : scores) places[score] = next++;
      total = total + kind.log_density();
      pieces.push_back(kind.scores(gather(noise_.node, scores)));
    }
    Index others = consecutive(rows.data.size());
    std::erase_if(others, [&](std::uint32_t row) { return std::ranges::binary_search(rows.mean.rows, row); });
    if (!others.empty()) {
      const Dist plain =
          make_dist(FamilyId::normal, {narrow(rows.mean.offset, others), narrow(rows.sd, others)}, others.size());
      total = total + sum(plain.log_density(gather(rows.data, others)));
    }
    reduction_.rest.terms.push_back(
        {Term::Kind::factor, total, {}, observed_->name, observed_->span, observed_->scope});
    reduction_.conditionals = {noise_};
    reduction_.definitions = scores_at(gather(concat(std::move(pieces)), std::move(places)));
  }

  const Part& part_;
  Part scores_;
  Unknown noise_;
  Expr standard_;
  const Term* observed_ = nullptr;
  Reduction reduction_;
};

}  // namespace
}  // namespace factors

Reduction collapse_factor_scores(const Part& part) {
  std::vector<Unknown> scores = factors::likely_scores(part);
  // Loadings and the noise of the rows they load on are more numbers than the scales of most hierarchies.
  if (scores.empty() || part.size() <= Part{scores}.size() + factors::least_loadings) return {};
  return factors::Collapse(part, std::move(scores)).run();
}

}  // namespace bmod
