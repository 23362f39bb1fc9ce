#include "runtime/kernel/program.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <map>
#include <random>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/special.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/target.hpp"
#include "runtime/kernel/instruction.hpp"
#include "runtime/kernel/simplify.hpp"

using namespace bmod;

namespace {

template <typename Check>
void on_each_instruction_set(Check check) {
  const std::vector<kernel::Routines> sets = kernel::available_routines();
  for (std::size_t rank = sets.size(); rank-- > 0;) {  // the best comes last, and stays
    INFO(sets[rank].name);
    setenv("BMOD_SIMD", std::string(sets[rank].name).c_str(), 1);
    check();
  }
}

bool agrees(double found, double expected, double relative, double absolute = 0) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(found) : found == expected;
  return std::abs(found - expected) <= relative * std::abs(expected) + absolute;
}

// The reference: the same graph on known numbers, which folds by libm and Eigen.
Expr folded(const Expr& e, const Expr& unknown, std::span<const double> point) {
  return Substitution(unknown, Expr(std::vector<double>(point.begin(), point.end())))(e);
}

std::vector<double> run(const Expr& e, const Expr& unknown, std::span<const double> points, std::size_t threads = 1) {
  return Program({&unknown, 1}, {&e, 1}, threads).evaluate(points, points.size() / unknown.size());
}

void check_against_folding(const Expr& e, const Expr& unknown, std::span<const double> points, double relative,
                           double absolute) {
  const std::vector<double> found = run(e, unknown, points);
  for (std::size_t p = 0; p < points.size() / unknown.size(); ++p) {
    const Expr expected = folded(e, unknown, points.subspan(p * unknown.size(), unknown.size()));
    for (std::size_t i = 0; i < e.size(); ++i) {
      if (agrees(found[p * e.size() + i], expected.value(i), relative, absolute)) continue;
      FAIL("point " << p << ", element " << i << ": " << found[p * e.size() + i] << " for " << expected.value(i));
    }
  }
}

// At the first point: the value against folding, and the gradient against differences.
void check_target(const Expr& e, const Expr& unknown, std::span<const double> points) {
  std::size_t count = 0;
  const std::vector<double> found = Target(unknown, e, count).evaluate(points, 1);
  const auto moved = [&](std::size_t i, double step) {
    std::vector<double> point(points.begin(), points.begin() + std::ssize(found) - 1);
    point[i] += step;
    return folded(e, unknown, point).value();
  };
  REQUIRE(agrees(found[0], moved(0, 0), 1e-10, 1e-10));
  for (std::size_t i = 0; i < unknown.size(); ++i) {
    REQUIRE(found[1 + i] == Approx((moved(i, 1e-5) - moved(i, -1e-5)) / 2e-5).epsilon(1e-5).margin(1e-5));
  }
}

const std::vector<double> edges{0,   1,     -1,     0.5,    -0.3, 2.5,   -7,    1e-9,     -1e-9,     1e-310,      40,
                                -40, 709.5, -720.0, -800.0, 2000, 1e300, -1e30, infinity, -infinity, not_a_number};

// Seeded graphs with every kind of node. Values stay moderate and smooth, so that differences are accurate.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, Expr unknown) : rng_(seed), unknown_(std::move(unknown)) {}

  std::vector<double> numbers(std::size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = static_cast<double>(below(2'000'001)) / 1e6 - 1;
    return values;
  }

  Expr array(std::size_t size, int depth) {
    std::vector<Expr>& earlier = made_[size];
    if (!earlier.empty() && below(5) == 0) return earlier[below(earlier.size())];
    const Expr e = depth == 0      ? gather(unknown_, index(size, unknown_.size()))
                   : below(2) == 0 ? elementwise(size, depth - 1)
                                   : structural(size, depth - 1);
    made_[size].push_back(e);
    return e;
  }

 private:
  std::size_t below(std::size_t bound) { return rng_() % bound; }
  std::size_t any_size() { return std::array<std::size_t, 6>{1, 2, 3, 11, 70, 201}[below(6)]; }
  Expr operand(std::size_t size, int depth) { return below(3) == 0 ? Expr(numbers(size)) : array(size, depth); }

  Index index(std::size_t count, std::size_t bound) {
    Index positions(count);
    for (std::uint32_t& position : positions) position = below(bound);
    return positions;
  }

  Expr elementwise(std::size_t size, int depth) {
    const Expr a = array(size, depth), b = operand(below(3) == 0 ? 1 : size, depth);
    switch (below(16)) {
      case 0: return a + b;
      case 1: return b - a * 0.7;
      case 2: return a * b + operand(size, 0);
      case 3: return a / (1.5 + square(b));
      case 4: return softplus(a) - b * inv_logit(-a);
      case 5: return logaddexp(a, b);
      case 6: return log(sqrt(1.0 + square(a))) * b;
      case 7: return square(sqrt(exp(sin(a)))) + log(exp(b));
      case 8: return select(less(Expr(numbers(size)), 0.0), a, b);
      case 9: return pow(2.0 + cos(a), tanh(b));
      case 10: return lgamma(1.0 + softplus(a)) - atan(b);
      case 11: return square(b - a);
      case 12: return log1p(square(a)) + expm1(-square(b));
      case 13: return -(b * a);
      case 14: return log(2.0 + tanh(a));
      default: return softplus(b - a);
    }
  }

  Expr structural(std::size_t size, int depth) {
    const std::size_t other = any_size(), width = size > 300 ? 1 : 2 + below(2);
    switch (below(12)) {
      case 0: return gather(array(other, depth), index(size, other));
      case 1: return scatter_add(array(other, depth), index(other, size), size) / std::sqrt(other);
      case 2: return broadcast(sum(array(other, depth)) / static_cast<double>(other), size);
      case 3: return reduce(below(2) == 0 ? Op::add : Op::logaddexp, array(size * width, depth), size);
      case 4: return reduce(Op::multiply, tanh(array(size * width, depth)), size);
      case 5: return cumsum(array(size, depth)) / static_cast<double>(size);
      case 6: return concat({array(size - size / 2, depth), size > 1 ? operand(size / 2, depth) : Expr(numbers(0))});
      case 7: return slice(array(size + 2, depth), 1, size);
      case 8: return size % 3 == 0 ? repeat_each(array(size / 3, depth), 3) : array(size, depth);
      case 9: return gather(solved(below(2) == 0 ? 3 : 11, width, depth), index(size, 3 * width));
      default: return product(size, std::min<std::size_t>(other, size > 11 ? 11 : 201), depth);
    }
  }

  Expr product(std::size_t size, std::size_t inner, int depth) {
    const std::size_t columns = below(4) == 0 ? size : size % 2 == 0 ? 2 : 1, rows = size / columns;
    const Dimensions d{rows, inner, columns, below(2) == 0, below(2) == 0};
    return matmul(operand(rows * inner, 0), operand(inner * columns, depth), d) / std::sqrt(inner);
  }

  Expr solved(std::size_t n, std::size_t columns, int depth) {
    const Expr root = tanh(operand(n * n, depth));
    const Expr matrix = matmul(root, root, {n, n, n, false, true}) + diagonal_matrix(broadcast(2.0, n));
    return trisolve(cholesky(matrix, n), operand(n * columns, depth), n, below(2) == 0);
  }

  std::mt19937 rng_;
  Expr unknown_;
  std::map<std::size_t, std::vector<Expr>> made_;
};

}  // namespace

TEST_CASE("every operation agrees with libm, at the edges too") {
  std::vector<double> points;
  for (const double a : edges) {
    for (const double b : edges) points.insert(points.end(), {a, b});
  }
  const Expr x = Expr::unknown(1, 2), a = element(x, 0), b = element(x, 1);
  on_each_instruction_set([&] {
    for (int code = 0; code <= static_cast<int>(Op::select); ++code) {
      const auto op = static_cast<Op>(code);
      INFO("operation " << code);
      const auto check = [&](std::vector<Expr> args, std::span<const double> at) {
        args.resize(arity(op));
        check_against_folding(map(op, args), x, at, 2e-15, 1e-320);
      };
      check({a, b, 3.0}, points);
      check({x, b, x}, points);
      check({a, Expr(edges), b}, edges);
      check({Expr(edges), a, Expr(edges)}, edges);
    }
  });
}

TEST_CASE("functions with a vector form agree with their scalar form") {
  const Expr x = Expr::unknown(1, 1);
  std::vector<double> points = edges;
  for (const double u : RandomGraph(1, x).numbers(200)) points.insert(points.end(), {40 * u, std::exp(12 * u)});
  const Expr counts({0, 1, 2.5, 17, 3000, 1e12, -0.25}, {});
  const auto slope = [&](const Expr& e) { return gradient(e, {&x, 1})[0]; };
  on_each_instruction_set([&] {
    for (const Expr& e : {exp(x), log(x), tanh(x), log1mexp(x), inv_logit(x)})
      check_against_folding(e, x, points, 1e-15, 1e-320);
    for (const Expr& e : {sin(x), cos(x)}) check_against_folding(e, x, points, 0, 1e-15);
    for (const Expr& e : {normal_cdf(x), log_normal_cdf(x)}) check_against_folding(e, x, points, 1e-12, 1e-300);
    for (const Expr& e :
         {lgamma(x), digamma(x), log_rising(x, counts), lchoose(x, counts), slope(log_rising(x, 7.0))}) {
      check_against_folding(e, x, points, 1e-13, 3e-14);
    }
  });
}

TEST_CASE("sums of logs keep their accuracy and their edge values") {
  const Expr x = Expr::unknown(1, 1), rows(RandomGraph(1, x).numbers(300));
  on_each_instruction_set([&] {
    for (const Expr& term : {log(x * abs(rows)), softplus(x + rows), logaddexp(x + rows, x), log(x + rows)}) {
      check_against_folding(sum(term), x, edges, 1e-12, 1e-300);
    }
  });
}

TEST_CASE("positions, extremes and failed factors differ from lane to lane") {
  const Expr x = Expr::unknown(1, 4);
  const std::vector<double> points{2, 1, 1, 3, 1, 5, 2, 1, -1, 0, 0, not_a_number};
  for (const Expr& e : {pick(x, x), pick(Expr({5.0, 6.0, 7.0}, {}), x), place(x, x, 3), cholesky(slice(x, 0, 4), 2),
                        reduce(Op::max, x, 2), reduce(Op::min, x), logsumexp(log(x), 2)}) {
    check_against_folding(e, x, points, 1e-15, 0);
  }
}

TEST_CASE("a test of a missing value is missing") {
  const Expr x = Expr::unknown(1, 1);
  const std::vector<double> found = run(less(Expr({missing, 1.0}, {}), x), x, std::vector{2.0});
  CHECK(is_missing(found[0]));
  CHECK(found[1] == 1);
}

TEST_CASE("random graphs agree with folding, and their gradients with differences") {
  const Expr x = Expr::unknown(1, 5);
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    RandomGraph graph(seed, x);
    const Expr e = sum(graph.array(std::array{1, 6, 201}[seed % 3], 4));
    const Expr slope = gradient(e, {&x, 1})[0];
    const std::vector<double> points = graph.numbers(2 * x.size());
    on_each_instruction_set([&] { check_against_folding(concat({e, slope}), x, points, 1e-9, 1e-9); });

    check_target(e, x, points);
  }
}

TEST_CASE("sums of squares from statistics of the data stay accurate far from zero") {
  constexpr std::size_t rows = 700;
  const Expr x = Expr::unknown(1, 9);
  RandomGraph graph(2, x);
  Index groups(rows);
  for (std::size_t i = 0; i < rows; ++i) groups[i] = i * i % 5;  // two of the groups are empty
  const Expr year = 2000.0 + Expr(graph.numbers(rows)), y = 1e6 + Expr(graph.numbers(rows));
  const Expr line = (1e6 + element(x, 0)) + 1e-3 * element(x, 1) * year;
  const Expr wide = line + matmul(Expr(graph.numbers(2 * rows)), slice(x, 2, 2), {rows, 2, 1});
  for (const Expr& mean : {line, wide, wide + gather(slice(x, 4, 5), groups)}) {
    const Expr e = sum(square((y - mean) / exp(element(x, 2))));
    CHECK(kernel::simplify({&e, 1})[0].key() != e.key());
    check_against_folding(e, x, graph.numbers(18), 1e-9, 0);
  }
}

TEST_CASE("linear predictors, repeated rows and recurrences keep their values and gradients") {
  constexpr std::size_t rows = 150;
  const Expr x = Expr::unknown(1, 4), a = element(x, 0), b = element(x, 1), c = element(x, 2);
  RandomGraph graph(3, x);
  const Expr u(graph.numbers(rows)), v(graph.numbers(rows)), counts = floor(3.0 * abs(u));
  std::vector<Expr> scales{0.5};
  Expr by_steps = 0.0, level = a;
  for (std::size_t t = 1; t < rows; ++t) {
    scales.push_back(sqrt(exp(a) + exp(b) * square(u.value(t) - c) + inv_logit(b) * square(scales.back())));
    level = tanh(b * level) + c * v.value(t);
    by_steps = by_steps + (softplus(level) - u.value(t) * level);
  }
  const Expr spread = concat(scales);
  const Index groups(counts.values().begin(), counts.values().end());
  for (const Expr& e :
       {sum(softplus(sign(v) * (a + b * u / 100.0 - c * v))), sum(log_rising(exp(a), counts) - exp(b + c * counts) * u),
        sum(softplus(sum(tile(x, rows) * Expr(graph.numbers(4 * rows)), rows))),
        sum(select(less(u, 2.0 + a), log(3.0 + a * u), -infinity)), sum(counts * gather(x, groups) - exp(a * u)),
        sum(square(scatter_add(u * gather(x, groups) - exp(gather(x, groups)) + v + a, groups, 5))),
        sum(square(scatter_add(u * gather(x, groups), Index(rows), 2))),
        sum(times_or_zero(counts, matmul(Expr(graph.numbers(4 * rows)), x, {rows, 4, 1}))),
        sum(square(v - sum(transpose(concat({a * u, b * v, c * counts}), 3, rows), rows))),
        sum(-log(spread) - square((u - c) / spread)), by_steps}) {
    check_target(e, x, graph.numbers(4));
  }
}

TEST_CASE("the side that a select does not take adds nothing to a gradient") {
  const Expr x = Expr::unknown(1, 2);
  const Expr slope = gradient(select(less(0.0, x), sqrt(x) * log(x), 3.0 * x), {&x, 1})[0];
  CHECK(run(slope, x, std::vector{-1.0, 1.0}) == std::vector{3.0, 1.0});
}

TEST_CASE("a product with a factor of zero has a gradient") {
  const Expr x = Expr::unknown(1, 3);
  const Expr slope = gradient(reduce(Op::multiply, x), {&x, 1})[0];
  CHECK(run(slope, x, std::vector{2.0, 0.0, 5.0, 0.0, 0.0, 5.0}) == std::vector{0.0, 10.0, 0.0, 0.0, 0.0, 0.0});
}

TEST_CASE("threads do not change a bit") {
  constexpr std::size_t rows = 150'001;
  const Expr x = Expr::unknown(1, 3);
  RandomGraph graph(1, x);
  const Expr e = sum(softplus(matmul(Expr(graph.numbers(rows * 3)), x, {rows, 3, 1})));
  const Expr both = concat({e, gradient(e, {&x, 1})[0]});
  const std::vector<double> point = graph.numbers(3);
  CHECK(run(both, x, point, 1) == run(both, x, point, 3));
  check_against_folding(both, x, point, 1e-11, 0);
}

TEST_CASE("batches that share long data give what each point gives alone") {
  constexpr std::size_t rows = 150'001, count = 43;
  const Expr x = Expr::unknown(1, 3), held = Expr::unknown(2, 1);
  RandomGraph graph(1, x);
  const Expr e = sum(softplus(matmul(Expr(graph.numbers(rows * 3)), x, {rows, 3, 1}) + held));
  Program program(std::array{x, held}, {&e, 1}, GENERATE(1, 3));
  std::fill_n(program.input() + 3 * lanes, lanes, 0.5);
  const std::vector<double> points = graph.numbers(3 * count), together = program.evaluate(points, count, 1);
  for (std::size_t k = 0; k < count; ++k)
    CHECK(together[k] == program.evaluate(std::span(points).subspan(3 * k, 3), 1, 1)[0]);
}
