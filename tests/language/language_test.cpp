#include <catch2/catch.hpp>

#include "lang/syntax/parser.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod {
namespace {

// The numbers of all the answers, end to end.
std::vector<double> answers_to(const std::string& script, bool takes_shortcuts = true) {
  std::vector<double> numbers;
  const auto keep = [&](const Answer& answer) {
    std::ranges::copy(answer.value.array("").data->values, std::back_inserter(numbers));
  };
  Interpreter({.takes_shortcuts = takes_shortcuts, .on_answer = keep}).run({"test", script}, ".");
  return numbers;
}

std::string error_in(const std::string& script) {
  try {
    answers_to(script);
  } catch (const Error& error) {
    return error.diagnostic.message + " / " + error.diagnostic.hint;
  }
  return "no error";
}

void parse_all(const std::string& text) {
  const Source source{"test", text};
  parse_whole(source);
}

using Numbers = std::vector<double>;
using Catch::Approx;

const std::string regression_data = R"(
  x = [1, 2, 3, 4]; y = [2.1, 3.9, 6.2, 7.8]; g = [1, 2, 2, 1]; X = [[1, 0], [1, 1], [1, 2], [1, 4]]
  b[1..2] ~ Normal(0, 3)
)";

TEST_CASE("loops give the same on columns as pass by pass") {
  const std::string model =
      GENERATE("observe y[i in 1..4] ~ Normal(b[1] + b[2] * x[i], 1)",
               "observe y[t in 2..4] ~ Normal(b[1] + sum([b[k] * y[t - 1] for k in 2..2]), 1)",
               "for i in 1..4 { m = b[g[i]] * sqrt(x[i]); observe y[i] ~ Normal(m, 1) }",
               "for i in 1..4 { m[i] = X[i] @ b; observe y[i] ~ Normal(m[i], x[i]) }",
               "for i in 1..4 { for j in 1..2 { observe X[i, j] ~ Normal(b[j] * i, 1) } }",
               "fn line(v) = b[1] + b[2] * v\n observe y[i in 1..4] ~ Normal(if i > 2 then line(x[i]) else 0, 1)",
               "z[i in 1..2, 1..2] ~ Normal(b * i, 1); observe [1, 2] ~ Normal(z[2], 1)",
               "u[j in 1..2] ~ Normal(b[j], [1, 2]); observe y ~ Normal(u[g], 1)",
               "observe X[i in 1..4] ~ MvNormal(b * x[i], identity(2))");
  const std::string script = regression_data + model + "\nquery E(b); query SD(b); query log_evidence()";
  CAPTURE(model);
  CHECK_THAT(answers_to(script), Approx(answers_to(script, false)).epsilon(1e-9));
}

TEST_CASE("simulators draw the same with shortcuts as without") {
  const std::string script = R"(
    bonus = [0, 2, 0, 5]; weather = {sun: 0.7, rain: 0.3}
    fn coin(p) { heads ~ Bernoulli(p)
      return heads }
    fn clip(x) = if x > 3 then 3 else x
    fn day(p, n) {
      var total = 0; var level = 0
      for i in 1..n {
        sky ~ Categorical(weather); won ~ coin(p); k ~ DiscreteUniform(1, 4); level ~ Normal(level / 2, 1)
        if sky == "sun" and not won or 2 <= k < 4 { total = total + bonus[k] } else if k in [1] { total = clip(total) - 1 }
        total = max(total, -2) + sum(bonus[bonus > k]) % 3 + abs(level) + lgamma(k)
        if total > 20 { return {total: total, days: i} }
      }
      return {total: total, days: n}
    }
    p ~ Beta(2, 2); week ~ day(p, 7); query E(week))";
  CHECK_THAT(answers_to(script), Approx(answers_to(script, false)).epsilon(1e-12));
  CHECK_THAT(error_in("x = [1, 2]; fn f() { k ~ Poisson(0.1)\n return x[k + 1] }; v ~ f(); query E(v)"),
             Catch::Contains("no index 3"));
}

TEST_CASE("a simulator's arrays give the same with shortcuts as without") {
  const std::string script = R"(
    fn largest(v) { var top = v[1]
      for i in 2..len(v) { top = max(top, v[i]) }
      return top }
    fn walk(n, steps) {
      var moves = fill(0, n, n); var seen = fill(false, n); var noise = fill(0, n); var at = 1
      for size in steps {
        to ~ DiscreteUniform(1, n); noise[to] ~ Normal(size, 1)
        moves[at, to] = moves[at, to] + size; seen[to] = true; at = to
      }
      var kept = noise
      noise = fill(1, n)
      return {moves: moves, places: sum(seen), top: largest(kept) + sum(noise[seen])}
    }
    trip ~ walk(3, [1, 10, 100]); query E(trip.moves); query E(trip.places); query E(trip.top))";
  CHECK_THAT(answers_to(script), Approx(answers_to(script, false)).epsilon(1e-12));

  const std::string stray = GENERATE("x[k + 1] = 1", "x[1] = x[k + 1]", "x[1 + k / 4] = 1");
  CHECK_THAT(error_in("fn f() { var x = [1, 2]; k ~ Poisson(0.1); " + stray + "; return x }; v ~ f(); query E(v)"),
             Catch::Contains("no index") || Catch::Contains("whole"));
}

TEST_CASE("an array of unknowns may read its own earlier elements") {
  CHECK_THAT(answers_to("x[1] ~ Normal(1, 1); x[t in 2..4] ~ Normal(2 * x[t - 1], 1); query E(x); query Var(x[3])"),
             Approx(Numbers{1, 2, 4, 8, 21}));
}

TEST_CASE("a gap in a series is the same unknown in later elements") {
  // y[2] has the prior N(1, 1) and the likelihood N(4; y[2], 1).
  CHECK_THAT(answers_to("y = [1, missing, 4]; observe y[t in 2..3] ~ Normal(y[t - 1], 1); query E(y); query Var(y[2]); "
                        "query E(next(y))"),
             Approx(Numbers{1, 2.5, 4, 0.5, 4}));
}

TEST_CASE("a branch on an unknown takes both sides") {
  const std::string functions =
      "fn clip(v) { var w = v\n if v > 4 { return 4 } else if v < 2 { w = 2 }\n return w }\n die ~ DiscreteUniform(1, "
      "6)\n";
  CHECK_THAT(answers_to(functions + "query E(clip(die))"), Approx(Numbers{19.0 / 6}));
}

TEST_CASE("a loop whose end is unknown runs at each point") {
  const std::string script = R"(
    fn total(n) { var s = 0
      for i in 1..n { s = s + i }
      return s }
    fn factorial(n) = if n <= 1 then 1 else n * factorial(n - 1)
    n ~ DiscreteUniform(1, 3)
    query E(total(n)); query E(factorial(n)))";
  CHECK_THAT(answers_to(script), Approx(Numbers{10.0 / 3, 3}));
}

TEST_CASE("next is the first of several, whichever is asked for first") {
  CHECK_THAT(answers_to("y = [1, 0]; p ~ Beta(1, 1); observe y ~ Bernoulli(p); query P(next(y, 3)[1] == next(y))"),
             Approx(Numbers{1}));
}

TEST_CASE("predict keeps what was fitted, and follows the new rows") {
  const std::string fit = regression_data + "fn centre(v) = v - mean(v)\n";
  const std::string observe =
      GENERATE("observe y ~ Normal(b[1] + b[2] * centre(x), 1)",
               "observe y[i in 1..len(y)] ~ Normal(b[1] + b[2] * (x[i] - mean(x)), 1)",
               "for i in 1..len(x) { m[i] = b[1] + b[2] * centre(x)[i]; observe y[i] ~ Normal(m[i], 1) }");
  const Numbers found =
      answers_to(fit + observe + "\nquery E(b); query E(predict(y, x=[10, 20])); query E(predict(y, x=10))");
  CAPTURE(observe);
  REQUIRE(found.size() == 5);
  CHECK_THAT(Numbers(found.begin() + 2, found.end()),
             Approx(Numbers{found[0] + 7.5 * found[1], found[0] + 17.5 * found[1], found[0] + 7.5 * found[1]}));
}

TEST_CASE("predict refuses what it would get wrong") {
  CHECK_THAT(
      error_in("x = [1, 2]; y = [0, 1]; f ~ MvStudentT(4, 0, rbf_kernel(x, 1, 1)); observe y ~ Normal(f, 1); query "
               "predict(y, x=[3, 4])"),
      Catch::Contains("conditioned"));
  CHECK_THAT(error_in(regression_data + "observe y ~ Normal(b[1], 1); query predict(y, x=[3, 4])"),
             Catch::Contains("does not depend"));
}

TEST_CASE("the parser tells unfinished input from wrong input") {
  for (const char* text : {"x = (1 +", "fn f(a) {", "x = if a then b", "y ~", "[1, 2,\n"})
    CHECK_THROWS_AS(parse_all(text), IncompleteInput);
  CHECK_THAT(error_in("x = (1 + 2\nquery x"), Catch::Contains("never closed"));
  CHECK_THAT(error_in("query 2x"), Catch::Contains("`*`"));
  CHECK_THAT(error_in("for (i in 1:3) {}"), Catch::Contains("without parentheses"));
  CHECK_THAT(error_in("plot(x, kind=\"cdf\")"), Catch::Contains("without parentheses"));
  CHECK_THAT(error_in("x = \"caf\xE9\""), Catch::Contains("UTF-8"));
}

}  // namespace
}  // namespace bmod
