#include "runtime/infer/reduce/gaussian/working.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/gaussian/residuals.hpp"

namespace bmod::conjugate {
namespace {

using notation::math;

// Observations of one mean that share one unknown variance.
struct PlainSample {
  double count, mean, squares;  // the last are about the mean
  ScaleFactors sd;
};

std::optional<PlainSample> plain_sample(const Expr& unknown, std::span<const Use> likelihoods) {
  if (unknown.size() != 1 || likelihoods.empty()) return std::nullopt;
  std::vector<Expr> data;
  std::optional<ScaleFactors> shared;
  for (const Use& use : likelihoods) {
    const Dist& dist = use.term.dist;
    if (!dist.is(FamilyId::normal) || !use.term.value.known() || dist.location().key() != unknown.key())
      return std::nullopt;
    const ScaleFactors sd = factor_scale(dist.scale());
    if (dist.scale().size() != 1 || (shared && likelihoods[0].term.dist.scale().key() != dist.scale().key()))
      return std::nullopt;
    shared = sd;
    data.push_back(use.term.value);
  }
  const Expr all = concat(std::move(data));
  const auto count = static_cast<double>(all.size());
  const Expr mean = sum(all) / count;
  return PlainSample{count, mean.value(), sum(square(all - mean)).value(), *shared};
}

// How many observations the prior is worth, if its sd is a known multiple of theirs.
std::optional<double> worth_of(const Dist& prior, const PlainSample& sample) {
  if (!prior.is(FamilyId::normal)) return prior.is_improper() ? std::optional(0.0) : std::nullopt;
  const ScaleFactors own = factor_scale(prior.scale());
  if (own.base.key() != sample.sd.base.key() || own.elements != sample.sd.elements || !prior.location().known())
    return std::nullopt;
  return square(sample.sd.multipliers / own.multipliers).value();
}

bool write_plain_mean(const Unknown& unknown, const PlainSample& sample, Sections& out) {
  const std::optional<double> worth = worth_of(unknown.prior, sample);
  const bool is_flat = worth == 0.0;
  if (!worth && (!unknown.prior.is(FamilyId::normal) || !unknown.prior.known())) return false;
  const double centre = is_flat ? 0 : unknown.prior.location().value();
  notation::Values values{{"x", out.x},
                          {"n", show(sample.count)},
                          {"a", show(sample.mean)},
                          {"S", show(sample.squares)},
                          {"m", show(centre)}};
  const auto formula = [&](std::string_view text) { return math(notation::filled(text, values)); };
  out.likelihood.push_back(
      fmt::format("Their mean is {}, and their squared deviations from it add up to {}.", formula("a"), formula("S")));
  out.likelihood.push_back(fmt::format(
      "With {} for their sd, {}.", math("σ"),
      math(out.density_of("y | x, σ") + notation::filled(" ∝ σ^(-n) exp(-(S + n (x - a)^2) / (2 σ^2))", values))));
  out.maximum = {
      fmt::format("Whatever {} is, this is greatest at the mean of the data, {}.", math("σ"), formula("x = a")),
      fmt::format("It is then greatest where {}.",
                  math(notation::equation(
                      {"σ^2", notation::in_numbers("S / n", values), show(sample.squares / sample.count)})))};
  if (!worth) {
    values.emplace_back("s", show(unknown.prior.scale()));
    out.update = {fmt::format("Given {}, the precisions add: {}.", math("σ"), formula("precision = 1 / s^2 + n / σ^2")),
                  fmt::format("They weigh the two means: {}.", formula("mean = (m / s^2 + n a / σ^2) / precision")),
                  fmt::format("So, given {}, {} is Normal, with that mean and precision.", out.given, math(out.x))};
    return true;
  }
  const double total = *worth + sample.count, mean = (*worth * centre + sample.count * sample.mean) / total;
  values.insert(values.end(), {{"k", show(*worth)}, {"t", show(total)}, {"u", show(mean)}});
  if (is_flat) {
    out.update = {"The prior is flat, so the data alone set the centre."};
  } else {
    out.update = {
        fmt::format("The prior's variance is {}, so it is worth {} of the observations, and there are {} in all.",
                    formula("σ^2 / k"), formula("k"), math(show_sum(*worth, sample.count))),
        fmt::format("The mean of them all is {}.", math(notation::in_numbers("(k m + n a) / t = u", values)))};
  }
  out.update.push_back(fmt::format("So, given {}, {} is Normal with mean {} and variance {}.", out.given, math(out.x),
                                   formula("u"), formula("σ^2 / t")));
  const double squares = sample.squares + *worth * sample.count * std::pow(sample.mean - centre, 2) / total;
  out.update.push_back(fmt::format(
      "Integrating it out leaves {} degrees of freedom, and the sum of squares {}.",
      is_flat ? math(fmt::format("{} - 1 = {}", show(sample.count), show(sample.count - 1))) : formula("n"),
      math(
          notation::equation({notation::in_numbers(is_flat ? "S" : "S + k n (a - m)^2 / t", values), show(squares)}))));
  return true;
}

// X'WX and X'Wy of the observations, in units of their unknown scale if they share one.
std::string cross_products(std::span<const Unknown> unknowns, std::span<const Use> likelihoods, std::size_t size) {
  constexpr std::size_t most_columns = 6;
  if (size > most_columns || likelihoods.empty()) return "";
  AffineReader reader(Part{{unknowns.begin(), unknowns.end()}}.nodes());
  Expr gram = 0.0, pull = 0.0, base;
  for (const Use& use : likelihoods) {
    const Residuals residuals = residuals_of(use.term);
    const ScaleFactors scale = factor_scale(residuals.sd);
    if (scale.base.size() > 1 || (base && base.key() != scale.base.key())) return "";
    base = scale.base;
    std::optional<Affine> line = reader.read(residuals.values / scale.multipliers);
    if (!line) return "";
    const std::size_t rows = line->offset.size();
    for (std::size_t k = 0; k < line->rows.size(); ++k) line->columns[k] += line->rows[k] * size;
    const Expr design = scatter_add(line->coefficients, line->columns, rows * size);
    gram = gram + matmul(design, design, {.rows = size, .inner = rows, .columns = size, .transpose_left = true});
    pull = pull - matmul(design, line->offset, {.rows = size, .inner = rows, .columns = 1, .transpose_left = true});
  }
  if (!gram.known() || !pull.known()) return "";
  return fmt::format("Here {} and {}{}.", math("X' W X = " + show(gram, size)), math("X' W y = " + show(pull)),
                     base.known() ? "" : ", each over the unknown variance");
}

Lines posterior_moments(const BlockWorking& block) {
  constexpr std::size_t most_listed = 8, most_computed = 2000;
  const std::optional<Affine> line =
      block.values.size() <= most_computed ? AffineReader({&block.noise, 1}).read(block.values) : std::nullopt;
  if (!line || !line->offset.known()) return {};
  const Expr sd = sqrt(scatter_add(square(line->coefficients), line->rows, block.values.size()));
  Lines lines;
  std::size_t first = 0;
  for (const Unknown& unknown : std::span(block.unknowns).first(std::min(block.unknowns.size(), most_listed))) {
    const std::size_t size = unknown.node.size();
    lines.push_back(fmt::format("{} has mean {}{}.", math(notation::symbol(unknown.name)),
                                math(show(slice(line->offset, first, size))),
                                sd.known() ? " and sd " + math(show(slice(sd, first, size))) : ""));
    first += size;
  }
  return lines;
}

void write_least_squares(const BlockWorking& block, Sections& out) {
  out.update = {
      fmt::format("Every mean is linear in {}, so{} the posterior is Normal.", notation::plain(block.names),
                  out.given.empty() ? "" : " given " + out.given),
      fmt::format("Let {} hold what multiplies them in each observation, and {} the precisions of the observations.",
                  math("X"), math("W")),
      fmt::format("A prior with mean {} and precision {} becomes one with {} and {}.", math("m"), math("P"),
                  math("precision = P + X' W X"), math("mean = (P + X' W X)^(-1) (P m + X' W y)"))};
  if (std::string line = cross_products(block.unknowns, block.likelihoods, block.values.size()); !line.empty())
    out.update.push_back(std::move(line));
  std::ranges::move(posterior_moments(block), std::back_inserter(out.update));
}

}  // namespace

Lines BlockWorking::operator()() const {
  Sections sections(unknowns, likelihoods, given);
  const auto sample = unknowns.size() == 1 ? plain_sample(unknowns[0].node, likelihoods) : std::nullopt;
  if (!sample || !write_plain_mean(unknowns[0], *sample, sections)) write_least_squares(*this, sections);
  return sections.lines();
}

}  // namespace bmod::conjugate
