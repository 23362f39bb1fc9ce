#include "runtime/infer/diagnose/lost_mass.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

const Special given_up_mark{
    "is_given_up", [](const double* x) { return is_given_up(x[0]) ? 1.0 : 0.0; }, nullptr, {0, 1, true}};

struct WeakPoints {
  std::vector<Expr> solves;   // the last number of each
  std::vector<Expr> numbers;  // whose logs are taken, and which may underflow, overflow or cancel
  std::vector<Expr> clashes;  // true where two exponentials give no number, as inf / inf or 0 * inf

  bool empty() const { return solves.empty() && numbers.empty() && clashes.empty(); }
};

std::vector<Expr> clashes_among(std::span<const Expr> nodes) {
  std::vector<Expr> clashes;
  KeySet exponential;
  const auto is_exponential = [&](const Expr& node) { return exponential.contains(node.key()); };
  const auto is_defined = [](const Expr& node) { return equal(node, node); };
  for (const Expr& node : nodes) {
    if (node.is(Op::log) || node.is(Op::log1p)) continue;
    if (node.is(Op::exp) || node.is(Op::expm1) || node.is(Op::inv_logit) ||
        (node.is(Op::power) && !node.arg(1).known()) || std::ranges::any_of(node->args, is_exponential))
      exponential.insert(node.key());
    const bool is_bounded = std::isfinite(node.range().high - node.range().low);
    const bool may_clash = node.is(Op::divide) || (!is_bounded && (node.is(Op::multiply) || node.is(Op::subtract)));
    if (may_clash && std::ranges::all_of(node->args, is_exponential))
      clashes.push_back(
          both(negation(less(abs(node), infinity)), both(is_defined(node.arg(0)), is_defined(node.arg(1)))));
  }
  return clashes;
}

WeakPoints weak_points_of(const Expr& log_likelihood) {
  const std::vector<Expr> nodes = topological({&log_likelihood, 1});
  WeakPoints found{.clashes = clashes_among(nodes)};
  KeySet extreme;
  for (const Expr& node : nodes) {
    if (is_solve(node)) {
      found.solves.push_back(element(node, node.size() - 1));
    } else if (node.is(Op::log) || node.is(Op::log1p)) {
      if (extreme.contains(node.arg(0).key()))
        found.numbers.push_back(node.is(Op::log) ? node.arg(0) : 1 + node.arg(0));
    } else if (node.is(Op::exp) || node.is(Op::expm1) || node.is(Op::inv_logit) || node.is(Op::tanh) ||
               node.is(Op::softplus) || node.is(Op::power) || node->kind == Kind::special ||
               node->kind == Kind::custom || (node->kind == Kind::reduce && node->op == Op::multiply) ||
               std::ranges::any_of(node->args, [&](const Expr& arg) { return extreme.contains(arg.key()); })) {
      extreme.insert(node.key());
    }
  }
  return found;
}

class FailureProbe {
 public:
  struct Reading {
    double log_density;
    bool is_given_up, has_lost_number, is_near_losing, has_clash;

    bool has_failed() const { return !std::isfinite(log_density) && (is_given_up || has_lost_number || has_clash); }
  };

  FailureProbe(const Part& part, const Unconstrained& space, const WeakPoints& weak)
      : program_(point_nodes(part, space), outputs(part, space, weak)) {}

  std::vector<Reading> at(std::span<const double> rows) {
    const std::size_t count = rows.size() / program_.input_size(), width = program_.output_size();
    const std::vector<double> values = program_.evaluate(rows, count);
    std::vector<Reading> readings;
    for (std::size_t k = 0; k < count; ++k) {
      const std::span<const double> row = row_of(values, width, k);
      readings.push_back(
          {row[0], std::ranges::any_of(row.subspan(4), is_given_up), row[1] > 0, row[2] > 0, row[3] > 0});
    }
    return readings;
  }

 private:
  static std::vector<Expr> outputs(const Part& part, const Unconstrained& space, const WeakPoints& weak) {
    Substitution in_free;
    for (std::size_t k = 0; k < part.unknowns.size(); ++k) in_free.set(part.unknowns[k].node, space.values[k]);
    const Expr sizes = weak.numbers.empty() ? Expr(1.0) : abs(in_free(concat(weak.numbers)));
    const auto any_beyond = [&](double low, double high) {
      return sum(either(less_equal(sizes, low), less_equal(high, sizes)));
    };
    std::vector<Expr> all{space.log_density(), any_beyond(0, infinity), any_beyond(1e-12, 1e290),
                          weak.clashes.empty() ? Expr(0.0) : sum(in_free(concat(weak.clashes)))};
    for (const Expr& solve : weak.solves) all.push_back(in_free(solve));
    return all;
  }

  Program program_;
};

}  // namespace

Diagnostic solve_given_up(const Part& part) {
  const std::string names = part.unknowns.empty() ? "the unknowns" : part.names();
  return {fmt::format("`ode` could not be solved at some plausible values of {}, so they are left out", names),
          "there the derivative may be undefined, or the solution may swing or switch too often",
          part.terms.empty() ? Span() : part.terms.back().span};
}

// Steps out from each draw, some three sds. Where that fails, the edge is found by halving, and its height is weighed.
std::optional<Diagnostic> doubt_about_lost_mass(const Part& part, const std::function<Points(std::size_t)>& draws) {
  constexpr std::size_t count = 64, halvings = 24;
  constexpr double stride = 1.5, negligible_drop = 8;
  const auto has_atoms = [](const Unknown& unknown) { return unknown.prior.support().kind == Support::Kind::other; };
  const WeakPoints weak = weak_points_of(part.log_likelihood());
  if (weak.empty() || std::ranges::any_of(part.unknowns, has_atoms)) return std::nullopt;
  const Points points = draws(count);
  if (points.count == 0) return std::nullopt;
  const Unconstrained space(part);
  FailureProbe probe(part, space, weak);
  const std::vector<double> rows = free_rows(part, points);
  const std::vector<double> outer = stepped_out(space, rows, count, stride);
  const std::size_t width = rows.size() / count;

  double lowest = infinity;
  const auto at_draws = probe.at(rows);
  for (std::size_t k = 0; k < count; ++k) {
    if (at_draws[k].is_given_up) return solve_given_up(part);
    if (std::isfinite(at_draws[k].log_density)) lowest = std::min(lowest, at_draws[k].log_density);
  }

  const auto beyond = probe.at(outer);
  std::vector<std::size_t> failed;
  for (std::size_t k = 0; k < count && failed.size() < lanes; ++k) {
    if (beyond[k].has_failed() && std::isfinite(at_draws[k].log_density)) failed.push_back(k);
  }
  std::vector<double> reached(failed.size());  // the share of the way out that is sound
  std::vector<FailureProbe::Reading> inside, outside;
  for (const std::size_t k : failed) {
    inside.push_back(at_draws[k]);
    outside.push_back(beyond[k]);
  }
  for (std::size_t halving = 1; halving <= halvings && !failed.empty(); ++halving) {
    const double step = std::ldexp(1.0, -static_cast<int>(halving));
    std::vector<double> middles;
    for (std::size_t j = 0; j < failed.size(); ++j) {
      for (std::size_t i = failed[j] * width; i < (failed[j] + 1) * width; ++i)
        middles.push_back(std::lerp(rows[i], outer[i], reached[j] + step));
    }
    const auto readings = probe.at(middles);
    for (std::size_t j = 0; j < failed.size(); ++j) {
      const bool is_sound = std::isfinite(readings[j].log_density);
      (is_sound ? inside : outside)[j] = readings[j];
      if (is_sound) reached[j] += step;
    }
  }
  for (std::size_t j = 0; j < failed.size(); ++j) {
    if (inside[j].log_density < lowest - negligible_drop) continue;
    if (outside[j].is_given_up) return solve_given_up(part);
    if (outside[j].has_clash) {
      return Diagnostic{
          fmt::format("an exponential overflows at some plausible values of {}, so they are left out", part.names()),
          "write the formula with one `exp`, or with `inv_logit`, `softmax` or `logsumexp`", part.terms.back().span};
    }
    if (!outside[j].has_lost_number || !inside[j].is_near_losing) continue;
    return Diagnostic{
        fmt::format("a chance or density rounds to 0 at some plausible values of {}, so they are left out",
                    part.names()),
        "write it on the log scale, with `.logpdf`, `logsumexp` or `logit=`", part.terms.back().span};
  }
  return std::nullopt;
}

bool borders_on_failed_solve(const Part& part, std::span<const Expr> values) {
  const std::vector<Expr> solves = weak_points_of(part.log_likelihood()).solves;
  if (solves.empty() || part.size() == 0) return false;
  const std::vector<double> centre = concat({values.begin(), values.end()})->values;
  Points around{part.nodes()};
  for (std::size_t i = 0; i < centre.size(); ++i) {
    for (const double step : {-1e-3, 1e-3}) {
      around.values.insert(around.values.end(), centre.begin(), centre.end());
      around.values[around.count++ * centre.size() + i] *= 1 + step;
    }
  }
  const Expr is_possible = less(-infinity, part.log_prior());
  return std::ranges::any_of(values_at(select(is_possible, concat(solves), 0.0), around), is_given_up);
}

Expr hidden_failure_in(const Expr& e) {
  std::vector<Expr> tests = topological({&e, 1});
  if (std::ranges::none_of(tests, is_solve)) return {};
  std::erase_if(tests, [](const Expr& node) { return node->kind != Kind::map || !is_comparison(node->op); });
  const std::vector<Expr> solves = weak_points_of(concat(std::move(tests))).solves;
  return solves.empty() ? Expr() : less(0.0, sum(call(given_up_mark, {concat(solves)})));
}

}  // namespace bmod
