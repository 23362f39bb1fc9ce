#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/io/json.hpp"
#include "stdlib/functions/builtin.hpp"

using namespace bmod;
using Catch::Contains;

namespace {

using Numbers = std::vector<double>;

Value run(std::string_view name, std::initializer_list<Value> positional, std::vector<Argument> named = {}) {
  Arguments arguments(positional);
  arguments.list.insert(arguments.list.end(), named.begin(), named.end());
  const Builtin& function = *find_builtin(name);
  return function.call(arguments.bind(function.signature));
}

std::string shown(std::string_view name, std::initializer_list<Value> positional, std::vector<Argument> named = {}) {
  return json_of(run(name, positional, std::move(named)));
}

Value vec(Numbers values) { return Value::vector(std::move(values)); }
Value mat(std::size_t rows, Numbers values) { return Array{Expr(values), {rows, values.size() / rows}}; }
Value texts(std::vector<std::string> items) { return Value::texts(items); }
Value record(std::vector<std::string> names, std::vector<Value> values) { return Record{names, values}; }
Argument per(std::string_view axis) { return {Value::text(axis), "per"}; }

void check_close(const Value& value, const Numbers& expected, double tolerance = 1e-12) {
  const Expr data = value.array("").data;
  REQUIRE(data.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK(data.value(i) == Approx(expected[i]).epsilon(0).margin(tolerance));
}

// On unknowns a function must give what it gives on known values, and a gradient that differences confirm.
void check_on_unknowns(const Shape& shape, const Numbers& point, const std::function<Value(const Value&)>& function,
                       double nugget = 0) {
  const auto score = [&](const Expr& x) {
    const Expr result = function(Array{x, shape}).array("").data;
    return sum(result * sqrt(Expr(Axis(result.size()).labels())));
  };
  const Expr x = Expr::unknown(1, point.size()), total = score(x);
  const Substitution at_point(x, Expr(point));
  CHECK(at_point(total).value() == Approx(score(Expr(point)).value()).epsilon(1e-12 + nugget));
  const Expr slope = at_point(gradient(total, {&x, 1})[0]);
  for (std::size_t i = 0; i < point.size(); ++i) {
    Numbers above = point, below = point;
    above[i] += 1e-6;
    below[i] -= 1e-6;
    CHECK(slope.value(i) == Approx((score(Expr(above)).value() - score(Expr(below)).value()) / 2e-6).margin(1e-6));
  }
}

}  // namespace

TEST_CASE("each built-in function has one row, with help and an example") {
  for (const Builtin& function : builtin_table()) {
    CHECK(find_builtin(function.name()) == &function);
    CHECK(function.help.ends_with('.'));
    CHECK(function.example.starts_with(function.name()));
  }
}

TEST_CASE("elementwise functions keep labels and pass missing") {
  CHECK(shown("sqrt", {record({"a", "b"}, {4, missing})}) == R"({"a": 2, "b": null})");
  CHECK(shown("log10", {vec({1000, missing})}) == "[3, null]");
  CHECK(shown("choose", {vec({52, 4, 4, 56, -2, 0.5}), vec({5, 5, -1, 28, 3, 2})}) ==
        "[2598960, 0, 0, 7648690600760440, -4, -0.125]");
  CHECK(shown("max", {vec({1, missing, 5}), 3}) == "[3, null, 5]");
  CHECK(shown("is_missing", {vec({1, missing, not_a_number})}) == "[false, true, false]");
}

TEST_CASE("texts convert and split") {
  CHECK(shown("number", {texts({"007", " 2.5"})}) == "[7, 2.5]");
  CHECK_THROWS_WITH(run("number", {texts({"1", "two"})}), Contains("\"two\" at [2]"));
  CHECK(shown("text", {vec({3, 0.1 + 0.2, 1234567890123456, missing})}) == R"(["3", "0.3", "1234567890123456", null])");
  CHECK(shown("split", {Value::text(" a  b\tc ")}) == R"(["a", "b", "c"])");
  CHECK(shown("split", {Value::text("a,,b,"), Value::text(",")}) == R"(["a", "", "b", ""])");
  CHECK(shown("split", {Value::text("aθ"), Value::text("")}) == R"(["a", "θ"])");
}

TEST_CASE("reductions keep the axis that is asked for") {
  const Value m = mat(2, {1, 8, 3, 6, 2, 7});
  CHECK(shown("sum", {m}, {per("column")}) == "[7, 10, 10]");
  CHECK(shown("var", {m}, {per("row")}) == "[13, 7]");
  CHECK(shown("argmax", {m}, {per("row")}) == "[2, 3]");
  CHECK(shown("sum", {Array{Expr(Axis(12).labels()), {2, 3, 2}}}, {{2, "per"}}) == "[18, 26, 34]");
  CHECK(shown("mean", {record({"x", "y"}, {vec({1, 2, 3}), vec({4, 6, 8})})}, {per("column")}) ==
        R"({"x": 2, "y": 6})");
  CHECK(shown("quantile", {vec({9, 1, 3, 4}), vec({0, 0.25, 0.5, 1})}) == "[1, 2.5, 3.5, 9]");
  CHECK(shown("argmin", {record({"a", "b", "c"}, {2, 1, 1})}) == "\"b\"");
  CHECK(shown("var", {vec({1e9 + 1, 1e9 + 2, 1e9 + 3})}) == "1");
}

TEST_CASE("reductions of nothing") {
  CHECK(shown("sum", {vec({})}) == "0");
  CHECK(shown("prod", {vec({})}) == "1");
  CHECK(shown("all", {vec({})}) == "true");
  CHECK(shown("mean", {vec({})}) == "\"nan\"");
  CHECK_THROWS_WITH(run("max", {vec({})}), Contains("no elements"));
}

TEST_CASE("reductions name the row that is missing, among unknowns too") {
  const Expr gappy(Numbers{1, 2, missing}), b = Expr::unknown(1, 1);
  CHECK_THROWS_WITH(run("mean", {Array{gappy, {3}}}), Contains("missing in row 3"));
  CHECK_THROWS_WITH(run("sum", {Array{exp(b * gappy), {3}}}), Contains("missing in row 3"));
  CHECK_NOTHROW(run("sum", {Array{select(Expr(Numbers{1, 1, 0}), b * gappy, 0), {3}}}));
  CHECK_THROWS_WITH(run("mean", {Array{b}}), Contains("single unknown"));
}

TEST_CASE("arrays are made, joined and ordered") {
  CHECK(shown("fill", {vec({1, 2}), 2}) == "[[1, 2], [1, 2]]");
  CHECK(shown("linspace", {0, 1, 5}) == "[0, 0.25, 0.5, 0.75, 1]");
  CHECK(shown("concat", {0, vec({}), vec({1, 2})}) == "[0, 1, 2]");
  CHECK(shown("concat", {mat(1, {1, 2}), vec({3, 4})}) == "[[1, 2], [3, 4]]");
  CHECK(shown("columns", {1, vec({4, 5}), mat(2, {6, 7, 8, 9})}) == "[[1, 4, 6, 7], [1, 5, 8, 9]]");
  CHECK(shown("sort", {record({"a", "b"}, {2, 1})}) == R"({"b": 1, "a": 2})");
  CHECK(shown("diff", {mat(2, {1, 4, 9, 0, 1, 0})}) == "[[3, 5], [1, -1]]");
  CHECK(shown("approx", {vec({1, infinity}), vec({1, 2})}) == "false");
  CHECK_THROWS_WITH(run("concat", {1, Value::text("a")}), Contains("numbers and texts"));
  CHECK_THROWS_WITH(run("fill", {0, 1e6, 1e6}), Contains("limit"));
  CHECK_THROWS_WITH(run("identity", {1e6}), Contains("limit"));
}

TEST_CASE("levels, counts and gaps") {
  CHECK(shown("levels", {vec({5, missing, 2, 5})}) == "[2, 5]");
  CHECK(shown("counts", {texts({"b", "a", "b"})}) == R"({"a": 1, "b": 2})");
  CHECK(shown("counts", {vec({3, 3, 1})}, {{vec({1, 2, 3}), "over"}}) == "[1, 0, 2]");
  const Value table = record({"x", "y"}, {vec({1, missing, 3}), vec({4, 5, missing})});
  CHECK(shown("drop_missing", {table}) == R"({"x": [1], "y": [4]})");
  CHECK(shown("drop_missing", {table, texts({"y"})}) == R"({"x": [1, null], "y": [4, 5]})");
}

TEST_CASE("new points are standardized as the fitted ones were") {
  const Builtin& row = *find_builtin("standardize");
  const Arguments points{vec({2, 8})}, fitted{vec({2, 4, 6})};
  CHECK(json_of(row.given_fit(points.bind(row.signature), fitted.bind(row.signature))) == "[-1, 2]");
  CHECK(shown("standardize", {mat(3, {1, 10, 2, 30, 3, 20})}) == "[[-1, -1], [0, 1], [1, 0]]");
  CHECK_THROWS_WITH(run("standardize", {vec({0.1, 0.1, 0.1})}), Contains("every value is 0.1"));
}

TEST_CASE("linear algebra") {
  const Value a = mat(2, {0, 2, 4, 1});
  check_close(run("solve", {a, vec({6, 5})}), {0.5, 3});
  check_close(run("inverse", {mat(2, {1e-20, 0, 0, 2})}), {1e20, 0, 0, 0.5}, 1e5);
  check_close(run("logdet", {a}), {std::log(8)});
  CHECK(json_of(matrix_product(record({"a", "b"}, {1, 10}), record({"b", "a"}, {2, 3}))) == "23");
  CHECK(json_of(matrix_product(mat(2, {1, missing, 1, 2}), vec({1, 1}))) == "[null, 3]");
  CHECK_THROWS_WITH(run("inverse", {mat(3, {1, 2, 3, 4, 5, 6, 7, 8, 9})}), Contains("singular"));
  CHECK_THROWS_WITH(run("cholesky", {a}), Contains("not symmetric"));
  CHECK_THROWS_WITH(run("cholesky", {mat(2, {1, 2, 2, 1})}), Contains("not positive definite"));
}

TEST_CASE("the Matern kernel agrees with its Bessel form") {
  for (const double nu : {0.3, 0.5, 1.0, 1.5, 2.5, 3.7, 40.0}) {
    for (const double distance : {1e-3, 0.7, 9.0}) {
      const double r = std::sqrt(2 * nu) * distance / 1.5;
      const double expected = 4 * std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(r, nu) * std::cyl_bessel_k(nu, r);
      check_close(run("matern_kernel", {vec({0, distance}), 2, 1.5, nu}), {4, expected, expected, 4}, 1e-11);
    }
  }
}

TEST_CASE("functions of unknowns have the right values and gradients") {
  const Numbers point{0.7, 0.2, 0.9, 0.4};
  for (const char* name : {"sort", "median", "sd", "softmax", "standardize", "cumsum", "diff", "reverse", "logsumexp",
                           "max", "prod", "log2", "logit", "diag"}) {
    INFO(name);
    check_on_unknowns({4}, point, [&](const Value& x) { return run(name, {x}); });
  }
  for (const char* name : {"inverse", "logdet", "transpose", "sort", "softmax"}) {
    INFO(name);
    check_on_unknowns({2, 2}, point, [&](const Value& x) { return run(name, {x}); });
  }
  check_on_unknowns({2, 2}, point, [](const Value& x) { return run("solve", {x, vec({1, 2})}); });
  check_on_unknowns({2, 2}, point, [](const Value& x) { return run("solve", {mat(2, {0, 2, 4, 1}), x}); });
  const auto on_points = [](const Value& x) { return run("matern_kernel", {x, 2, vec({1, 3}), 1.5}); };
  const auto smooth = [&](const Value& x) { return run("rbf_kernel", {vec(point), x, x}); };
  const auto rough = [&](const Value& x) { return run("matern_kernel", {vec(point), 1, x, 0.9}); };
  constexpr double nugget = 1e-10;  // on the diagonal of a kernel that may be singular
  check_on_unknowns({2, 2}, point, on_points, nugget);
  check_on_unknowns({}, {0.8}, smooth, nugget);
  check_on_unknowns({}, {0.8}, rough, nugget);
}

TEST_CASE("ode solves a function of time and state") {
  const auto slope = [](Expr (*formula)(const Expr&, const Expr&)) {
    return Value::function([formula](const Arguments& arguments) {
      const Array y = arguments.list[1].value.array("");
      return Array{formula(arguments.list[0].value.array("").data, y.data), y.shape};
    });
  };
  const Value growth = slope([](const Expr& t, const Expr& y) { return t * y; });
  check_close(run("ode", {growth, 1, vec({1, 2})}), {std::exp(0.5), std::exp(2)}, 1e-4);
  CHECK_THROWS_WITH(run("ode", {growth, 1, vec({2, 1})}), Contains("must not decrease"));
  const Value blow_up = slope([](const Expr&, const Expr& y) { return square(y); });
  CHECK_THROWS_WITH(run("ode", {blow_up, 1, vec({0.5, 2})}), Contains("runs off to infinity before time 2"));
}
