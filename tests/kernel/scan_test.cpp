// Batches and scans against the same bodies built once for each pass.
#include "lang/graph/loops/scan.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <random>

#include "lang/graph/affine.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/loops/batch.hpp"
#include "lang/graph/power_law.hpp"
#include "lang/graph/special.hpp"
#include "runtime/kernel/program.hpp"

using namespace bmod;

namespace {

using Numbers = std::vector<double>;

Expr named(std::string_view name, std::size_t size = 1, Range range = {}) {
  return Expr::unknown(key_of(name), size, range);
}

std::vector<Expr> unrolled(const Recurrence& r) {
  std::vector<std::vector<Expr>> rows(r.states.size());
  for (std::size_t t = 0; t < r.steps; ++t) {
    Substitution pass;
    for (const auto& [placeholder, all] : r.inputs)
      pass.set(placeholder, slice(all, t * placeholder.size(), placeholder.size()));
    for (std::size_t k = 0; k < rows.size(); ++k)
      pass.set(r.states[k].before, t == 0 ? r.states[k].initial : rows[k].back());
    for (std::size_t k = 0; k < rows.size(); ++k) rows[k].push_back(pass(r.states[k].after));
  }
  std::vector<Expr> paths;
  for (const std::vector<Expr>& each : rows) paths.push_back(concat(each));
  return paths;
}

void require_close(std::span<const double> found, std::span<const double> expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(expected[i]) ? std::isnan(found[i]) : found[i] == Approx(expected[i]).epsilon(1e-8).margin(1e-8))
      continue;
    FAIL("element " << i << ": " << found[i] << " for " << expected[i]);
  }
}

// Folded and in the kernel: the values, and the derivatives up to `order` along a fixed direction.
void require_same(Expr found, Expr expected, const Expr& unknown, const Expr& point, int order) {
  const Substitution at_point(unknown, point);
  const auto weighted = [](const Expr& e) {
    return sum(e * sin(Expr(Numbers(e.size(), 1)) + cumsum(broadcast(1.0, e.size()))));
  };
  for (int done = 0;; ++done) {
    INFO("derivative " << done);
    const Expr truth = at_point(expected);
    require_close(at_point(found).values(), truth.values());
    require_close(Program({&unknown, 1}, {&found, 1}).evaluate(point.values(), 1), truth.values());
    for (const double x : truth.values()) REQUIRE((x >= found.range().low - 1e-9 && x <= found.range().high + 1e-9));
    if (done == order) return;
    const Numbers both = Program::with_gradient({&unknown, 1}, weighted(found)).evaluate(point.values(), 1);
    found = gradient(weighted(found), {&unknown, 1})[0];
    expected = gradient(weighted(expected), {&unknown, 1})[0];
    require_close(std::span(both).subspan(1), at_point(expected).values());
  }
}

// Smooth, bounded formulas of some leaves, with every kind of node.
class RandomBody {
 public:
  explicit RandomBody(unsigned seed) : rng_(seed) {}

  std::size_t below(std::size_t bound) { return rng_() % bound; }
  Expr numbers(std::size_t count) {
    Numbers values(count);
    for (double& value : values) value = static_cast<double>(below(2'000'001)) / 1e6 - 1;
    return Expr(std::move(values));
  }
  Expr from(const Expr& x, std::size_t size) { return gather(x, index(size, x.size())); }

  Expr array(std::size_t size, int depth) {
    if (depth == 0) {
      const Expr& leaf = leaves[below(leaves.size())];
      return leaf.size() == size && below(2) == 0 ? leaf : from(leaf, size);
    }
    const auto next = [&](std::size_t n) {
      return below(6) == 0 ? numbers(n) : array(n, static_cast<int>(below(depth)));
    };
    const std::size_t n = 1 + below(3);
    const Expr a = array(size, depth - 1), b = next(below(3) == 0 ? 1 : size), c = next(size * n), d = next(n);
    switch (below(may_be_opaque ? 16 : 15)) {
      case 0: return a + b;
      case 1: return a * b;
      case 2: return select(less(a, 0.123), b, a / 2);
      case 3: return lgamma(2 + square(a)) - b;
      case 4: return a + scatter_add(d, index(n, size), size);
      case 5: return a - reduce(std::array{Op::add, Op::multiply, Op::logaddexp}[below(3)], c, size);
      case 6: return cumsum(a);
      case 7: return from(concat({a, d, c}), size);
      case 8: return pick(c, floor(inv_logit(a + 0.123) * static_cast<double>(c.size())));
      case 9: return a + matmul(c, d, {size, n, 1, below(2) == 0, below(2) == 0});
      case 10: return a + matmul(d, c, {1, n, size, below(2) == 0, below(2) == 0});
      case 11: return from(matmul(c, tile(d, 2) + next(2 * n), {size, n, 2, below(2) == 0, below(2) == 0}), size);
      case 12: return a + sum(d * from(leaves[0], n));
      case 13:
        return trisolve(diagonal_matrix(broadcast(2.0, size)) + 0.1 * numbers(size * size), a, size, below(2) == 0);
      case 14: return sqrt(0.5 + square(a));
      default: return trisolve(diagonal_matrix(2 + square(a)), a + b, size);
    }
  }

  std::vector<Expr> leaves;
  bool may_be_opaque = false;  // to a batch

 private:
  Index index(std::size_t count, std::size_t bound) {
    Index positions(count);
    for (std::uint32_t& position : positions) position = below(bound);
    return positions;
  }

  std::mt19937 rng_;
};

Expr one_state(std::size_t steps, const Expr& before, const Expr& initial, const Expr& after,
               std::vector<Recurrence::Input> inputs = {}) {
  return scan({steps, {{before, initial, after}}, std::move(inputs)})[0];
}

}  // namespace

TEST_CASE("a batch agrees with its passes") {
  const Expr theta = named("theta", 5), u = named("u", 3), v = named("v");
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    RandomBody random(seed);
    random.leaves = {theta, u, v};
    const std::size_t passes = std::array{1, 3, 20}[seed % 3];
    const Expr us =
        seed % 2 == 0 ? random.numbers(3 * passes) : random.from(theta, 3 * passes) + random.numbers(3 * passes);
    const Expr vs = random.numbers(passes), body = random.array(1 + random.below(3), 3);
    Batch batch(passes);
    batch.set(u, us);
    batch.set(v, vs);
    REQUIRE(batch.varies(body) == (depends_on(body, u) || depends_on(body, v)));
    const Recurrence loop{passes, {{named("unread", body.size()), body, body}}, {{u, us}, {v, vs}}};
    const Expr rows = batch(body);
    REQUIRE(rows);
    require_same(rows, unrolled(loop)[0], theta, random.numbers(5), 1);
  }
}

TEST_CASE("a batch is the graph that one would write by hand") {
  const Expr b = named("b", 2), a = named("a"), row = named("row", 2), g = named("g");
  const Expr design(Numbers{1, 2, 3, 4, 5, 6}), product = matmul(design, b, {3, 2, 1});
  Batch batch(3);
  batch.set(row, design);
  for (const Expr& dot : {sum(row * b), sum(b * row), matmul(row, b, {1, 2, 1}), matmul(b, row, {1, 2, 1})})
    CHECK(batch(a + dot).key() == (a + product).key());
  batch.set(g, Expr(Numbers{1, 0, 1}));
  CHECK(batch(pick(b, g)).key() == gather(b, {1, 0, 1}).key());
}

TEST_CASE("a batch keeps passes apart, carries errors, and leaves gaps in sums to the passes") {
  const Expr row = named("row", 2), position = named("position"), gaps = named("gaps", 2);
  Batch batch(2);
  batch.set(row, Expr(Numbers{1, 2, 3, 4}, Numbers{0.1, 0.2, 0, 0.5}));
  batch.set(position, Expr(Numbers{2, 1}));
  batch.set(gaps, Expr(Numbers{1, missing, 3, 4}));
  require_close(batch(pick(row, position)).values(), Numbers{not_a_number, 4});
  require_close(batch(sum(row))->errors, Numbers{0.3, 0.5});
  CHECK(is_missing(batch(gaps + 1).value(1)));
  CHECK_FALSE(batch(1 + sum(gaps)));
  CHECK_FALSE(batch(sum(gaps * named("b", 2))));
}

TEST_CASE("a scan agrees with its steps") {
  const Expr theta = named("theta", 5), u = named("u", 2), v = named("v");
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    RandomBody random(seed);
    random.may_be_opaque = true;
    Recurrence r{std::array<std::size_t, 4>{1, 2, 7, 23}[seed % 4]};
    r.inputs = {{u, random.from(theta, 2 * r.steps) * random.numbers(2 * r.steps)}, {v, random.numbers(r.steps)}};
    random.leaves = {theta, u, v};
    for (std::size_t k = 0, count = 1 + seed % 3; k < count; ++k) {
      const std::size_t size = random.below(2) == 0 ? 1 : 1 + random.below(4);
      r.states.push_back({Expr::unknown(k, size), k == 1 ? random.numbers(size) : random.from(theta, size)});
      random.leaves.insert(random.leaves.end(), 2, r.states[k].before);
    }
    for (Recurrence::State& state : r.states) {
      const Expr& lagged = r.states[0].before;
      const bool is_lag = &state == &r.states.back() && lagged.size() == state.before.size() && seed % 5 == 0;
      state.after = is_lag ? lagged : tanh(0.5 * random.array(state.before.size(), 2));
    }
    require_same(concat(scan(r)), concat(unrolled(r)), theta, random.numbers(5), seed % 3 == 0 ? 2 : 1);
  }
}

TEST_CASE("a scan can be in the body of another, and keeps a volatility's root outside") {
  const Expr theta = named("theta", 2), x = named("x"), y = named("y"), u = named("u");
  const Expr inner = element(one_state(5, y, x, sin(y * element(theta, 0) + x)), 4);
  const Expr data = sin(cumsum(broadcast(1.0, 301))), point(Numbers{0.4, -0.7});
  for (const Expr& after :
       {inner + u, sqrt(square(u - element(theta, 0)) + inv_logit(element(theta, 0)) * square(x))}) {
    const Recurrence r{301, {{x, element(theta, 1), after}}, {{u, data}}};
    require_same(scan(r)[0], unrolled(r)[0], theta, point, 1);
  }
}

TEST_CASE("first-order scans agree with their steps, wherever their coefficients come from") {
  const Expr theta = named("theta", 2), x = named("x"), u = named("u"), a = element(theta, 0),
             point(Numbers{0.4, -0.7});
  const Expr data = sin(cumsum(broadcast(1.0, 70)));
  for (const Expr& after : {x + u, a * x + u, u * a + x * u, 0.5 * x + a, 1 + x * (a * u), a * x - u, a * x + x * u}) {
    const Recurrence r{70, {{x, element(theta, 1), after}}, {{u, data}}};
    for (const Expr& first : {r.states[0].initial, a})
      require_same(concat({first, scan(r)[0]}), concat({first, unrolled(r)[0]}), theta, point, 2);
  }
}

TEST_CASE("lags agree with their steps, and take no room") {
  const Expr theta = named("theta", 5), u = named("u");
  for (unsigned seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    RandomBody random(seed);
    const std::size_t lags = 2 + random.below(6), size = 1 + seed % 2;
    Recurrence r{std::array<std::size_t, 4>{1, 3, 45, 90}[random.below(4)]};
    r.inputs = {{u, random.from(theta, r.steps) * random.numbers(r.steps)}};
    for (std::size_t k = 0; k < lags + 1; ++k)
      r.states.push_back({Expr::unknown(k, size), random.from(theta, size), k > 0 ? r.states.back().before : Expr()});
    const Expr oldest = r.states[lags - 1].before, other = r.states[lags].before;
    r.states[lags].after = seed % 3 == 0 ? r.states[0].before : sin(other - oldest);
    r.states[0].after = seed % 7 == 0 ? oldest : tanh(element(theta, 0) * oldest + u) - 0.3 * other;
    std::ranges::rotate(r.states, r.states.begin() + std::ptrdiff_t(random.below(lags)));
    const Expr found = concat(scan(r)), expected = concat(unrolled(r)), point = random.numbers(5);
    require_same(found, expected, theta, point, 2);
    const Index some{static_cast<std::uint32_t>(random.below(found.size()))};
    require_same(narrow(found, some), gather(expected, some), theta, point, 0);
    for (const Expr& node : topological({&found, 1}))
      CHECK((node->kind != Kind::custom || node.size() <= size * (2 * r.steps + lags + 1)));
  }
}

TEST_CASE("a scan's size and key owe nothing to its steps or its placeholders") {
  const Expr phi = named("phi");
  const auto decay = [&](std::size_t steps, const Expr& x) { return one_state(steps, x, 1.0, phi * x + 1); };
  CHECK(decay(50, named("x")).key() == decay(50, named("y")).key());
  const Expr few = decay(50, named("x")), many = decay(1'000'000, named("x"));
  CHECK(topological({&few, 1}).size() == topological({&many, 1}).size());
  CHECK(Substitution(phi, 0.5)(many).value(999'999) == Approx(2));
  CHECK(decay(0, named("x")).size() == 0);
}

TEST_CASE("a scan carries errors, ranges and gaps") {
  const Expr x = named("x"), u = named("u"), rate = named("rate", 1, {0, 1}), count = named("count", 1, {0, 5, true});
  const Expr estimate(Numbers{2}, Numbers{1e-3});
  CHECK(one_state(100, x, 0.0, x + estimate * u, {{u, broadcast(3.0, 100)}})->errors[99] == Approx(0.3));

  const Expr decayed = one_state(100, x, 1.0, x * rate), counted = one_state(100, x, 0.0, x + count);
  CHECK((decayed.range().low == 0 && decayed.range().high == 1));
  CHECK((counted.range().low == 0 && counted.range().high >= 500 && counted.range().whole));
  CHECK(Substitution(rate, named("any"))(decayed).range().low == -infinity);

  const Expr tested = one_state(3, x, rate, x + less(x, u), {{u, Expr(Numbers{1, missing, 1})}});
  const Numbers found = Program({&rate, 1}, {&tested, 1}).evaluate(Numbers{0.5}, 1);
  CHECK(found[0] == 1.5);
  CHECK(std::isnan(found[2]));
}

TEST_CASE("a linear recurrence is read as affine") {
  const Expr x = named("x"), lag = named("lag"), u = named("u"), phi = named("phi");
  for (const std::size_t columns : {2, 40}) {
    RandomBody random(1);
    const Expr b = named("b", columns), point = random.numbers(columns);
    const Expr shocks = matmul(random.numbers(40 * columns), b, {40, columns, 1}) + 1;
    const Recurrence r{40, {{x, element(b, 0), phi * x - 0.2 * lag + u + 3}, {lag, 2.0, x}}, {{u, shocks}}};
    const std::optional<Affine> form = AffineReader({&b, 1}).read(scan(r)[0]);
    REQUIRE(form);
    const Expr read = form->offset + scatter_add(form->coefficients * gather(point, form->columns), form->rows, 40);
    const Substitution at_phi(phi, 0.6);
    require_close(at_phi(read).values(), at_phi(Substitution(b, point)(unrolled(r)[0])).values());
    CHECK_FALSE(AffineReader({&phi, 1}).accepts(scan(r)[0]));
  }
}

TEST_CASE("elements and powers are seen through a scan") {
  const Expr x = named("x"), u = named("u"), noise = named("noise", 500), rate = named("rate", 1, {0, infinity});
  const Recurrence r{500, {{x, 0.0, sin(x) + u}}, {{u, noise}}};
  const Expr point = RandomBody(1).numbers(500);
  for (const std::uint32_t last : {2, 99}) {
    const Expr one = narrow(scan(r)[0], {last});
    CHECK(elements_used({&one, 1}, noise) == consecutive(last + 1));
    CHECK(Substitution(noise, point)(one).value() == Approx(Substitution(noise, point)(unrolled(r)[0]).value(last)));
  }
  const Expr panel = named("panel", 3), starts = named("starts", 3);
  const Expr last_of_second = narrow(one_state(60, panel, starts, sin(panel)), {178});
  CHECK(elements_used({&last_of_second, 1}, starts) == Index{1});

  const auto stock = PowerLawReader(rate).read(one_state(5000, x, 0.0, 0.5 * x + rate));
  REQUIRE(stock);
  CHECK((stock->power == 1 && stock->coefficients.value(2) == 1.75));
  CHECK_FALSE(PowerLawReader(rate).read(one_state(5000, x, 1.0, 0.5 * x + rate)));
  CHECK(PowerLawReader(rate).read(element(one_state(40, x, 2.0, x * rate), 39)).value().power == 40);
}
