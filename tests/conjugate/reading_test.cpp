// Affine forms and power laws, against the value of the expression itself.
#include <catch2/catch.hpp>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/power_law.hpp"

using namespace bmod;

namespace {

using Numbers = std::vector<double>;

const Expr u = Expr::unknown(key_of("u"), 3), v = Expr::unknown(key_of("v"), 1),
           other = Expr::unknown(key_of("other"), 1);
const Expr point(Numbers{0.7, 1.9, 3.2, 0.4});

Expr at_point(const Expr& e) {
  Substitution values(u, slice(point, 0, 3));
  values.set(v, element(point, 3));
  values.set(other, 2.0);
  return values(e);
}

void check_close(const Expr& a, const Expr& b) { CHECK(sum(abs(at_point(a) - at_point(b))).value() < 1e-12); }

const Expr weights(Numbers{2, 0, -1}), lower(Numbers{2, 0, 0, 1, 3, 0, -1, 0.5, 4});

}  // namespace

TEST_CASE("an affine form has the value of its expression") {
  const Expr shared = u + v;
  const std::vector<Expr> expressions{
      u,
      3.0,
      other,
      2 - (u - 1) / 4 * weights + v,
      shared - 2 * shared - shared,
      other * u + exp(other),
      gather(u, {2, 2, 0}) + u,
      scatter_add(u + 1, {1, 0, 1}, 4),
      sum(u * weights + v),
      cumsum(u - v),
      concat({u, 5.0, -v, other}),
      select(weights, u, v + 1),
      select(less(other, 1), v, u),
      pick(u + 1, other),
      matmul(lower, u + 1, {.rows = 3, .inner = 3, .columns = 1}),
      matmul(u, lower * other, {.rows = 1, .inner = 3, .columns = 3, .transpose_right = true}),
      trisolve(lower, u - v, 3),
      trisolve(lower * other, u + 2, 3, true)};
  AffineReader reader(std::array{u, v});
  for (const Expr& e : expressions) {
    const std::optional<Affine> form = reader.read(e);
    REQUIRE(form);
    CHECK_FALSE(depends_on(concat({form->offset, form->coefficients}), UnknownSet(std::array{u, v})));
    check_close(form->offset + scatter_add(form->coefficients * gather(point, form->columns), form->rows, e.size()), e);
  }
}

TEST_CASE("what is not affine is not read as affine") {
  AffineReader reader(std::array{u, v});
  for (const Expr& e : {u * v, 1 / v, exp(u) + v, select(less(v, 1), u, 0.0), pick(u, v), reduce(Op::max, u), abs(v)}) {
    CHECK_FALSE(reader.read(e));
  }
}

TEST_CASE("a long chain of sums is read without recursion") {
  Expr total = v;
  for (int i = 0; i < 20'000; ++i) total = total + v;
  CHECK(AffineReader({&v, 1}).read(total)->coefficients.value() == 20'001);
}

TEST_CASE("a power law has the value of its expression") {
  const std::vector<std::pair<Expr, double>> expressions{{weights * u, 1},
                                                         {1 / sqrt(u * other), -0.5},
                                                         {sqrt(u / 2 + u), 0.5},
                                                         {pow(gather(u, {1, 0, 1}), 3) / other, 3},
                                                         {sqrt(sum(square(weights * sqrt(element(u, 1))))), 0.5},
                                                         {concat({u, 2 * element(u, 0)}), 1}};
  PowerLawReader reader(u);
  for (const auto& [e, power] : expressions) {
    const std::optional<PowerLaw> law = reader.read(e);
    REQUIRE(law);
    CHECK(law->power == power);
    check_close(law->coefficients * pow(gather(u, law->columns), power), e);
  }
  for (const Expr& e : {u + 1, sum(u), u + square(u), exp(u), u * gather(u, {1, 2, 0}), other, concat({u, 1.0})}) {
    CHECK_FALSE(reader.read(e));
  }
}
