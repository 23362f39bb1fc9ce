// Runs share nothing, and their threads, work and time behave as promised.
#include "lang/base/run.hpp"

#include <catch2/catch.hpp>
#include <future>
#include <latch>

#include "runtime/session/interpreter.hpp"

using namespace bmod;

namespace {

// The last answer, which is a number.
double answer_to(
    const std::string& script, const std::function<void()>& on_each = [] {}) {
  double last = 0;
  Interpreter({.threads = 2,
               .on_answer =
                   [&](const Answer& answer) {
                     last = answer.value.number("");
                     on_each();
                   }})
      .run({"test", script}, ".");
  return last;
}

template <typename Work>
auto on_a_thread_of(Run& run, Work work) {
  return std::async(std::launch::async, [&run, work] {
    const RunScope scope(run);
    return work();
  });
}

}  // namespace

TEST_CASE("cancelling one session leaves another, on another thread, as it would have been alone") {
  const std::string model = "query 1\np ~ Beta(1, 1); observe 7 ~ Binomial(10, p); set method = \"mcmc\"\n";
  const double alone = answer_to(model + "query E(p)");
  CHECK(std::abs(alone - 2.0 / 3) < 0.02);

  Run doomed, spared;
  std::latch has_begun(1), is_cancelled(1);
  auto endless = on_a_thread_of(doomed, [&] {
    return answer_to(model + "set tolerance = 1e-9; set time_limit = 600; query E(p)", [&] { has_begun.count_down(); });
  });
  auto ordinary = on_a_thread_of(spared, [&] { return answer_to(model + "query E(p)", [&] { is_cancelled.wait(); }); });
  has_begun.wait();
  doomed.cancel();
  is_cancelled.count_down();
  CHECK_THROWS_AS(endless.get(), Interrupted);
  CHECK(ordinary.get() == alone);
}

TEST_CASE("a run knows its own texts and those of the run that it is within, and is cancelled with that") {
  Run whole, stranger;
  const double shared = on_a_thread_of(whole, [] { return code_of("shared"); }).get();
  Run first(&whole), second(&whole);
  const double own = on_a_thread_of(first, [] { return code_of("own"); }).get();
  const auto both_in = [&](Run& run) {
    return on_a_thread_of(run, [&] { return text_of(shared) + text_of(own); }).get();
  };
  CHECK(both_in(first) == "sharedown");
  CHECK(both_in(second) == "shared");
  CHECK(both_in(whole) == "shared");
  CHECK(both_in(stranger).empty());

  first.cancel();
  CHECK_FALSE((second.is_cancelled() || whole.is_cancelled()));
  whole.cancel();
  CHECK((second.is_cancelled() && !stranger.is_cancelled()));
}

TEST_CASE("jobs belong to their caller's run, may have jobs of their own, and count as its work") {
  Run& run = Run::current();
  const std::uint64_t before = work_done();
  std::atomic<int> strays{0};
  Workers(3).run(20, [&](std::size_t) {
    Workers(2).map(
        5, [&](std::size_t k) { return strays += &Run::current() != &run, k; }, count_work);
  });
  CHECK(strays == 0);
  CHECK(work_done() - before == 20 * (0 + 1 + 2 + 3 + 4));
}

TEST_CASE("results come in order, no further ahead than allowed, and the first failure is the one thrown") {
  constexpr std::size_t count = 500, ahead = 6;
  std::atomic<std::size_t> asked{0}, too_early{0};
  InOrder<std::size_t> squares(count, 4, ahead, [&](std::size_t k) { return too_early += k >= asked + ahead, k * k; });
  std::size_t wrong = 0;
  for (std::size_t k = 0; k < count; ++k) wrong += (++asked, squares.next() != k * k);
  CHECK(wrong + too_early == 0);

  const auto failing = [](std::size_t k) {
    if (k % 7 == 3) throw Error("job {}", k);
  };
  CHECK_THROWS_WITH(Workers(4).run(100, failing), "job 3");
}

TEST_CASE("the time limit ends work that polls, even work that catches its error, and an inner limit is ignored") {
  {
    const TimeLimit outer(1000), inner(1e-9);
    CHECK(Run::current().deadline.seconds_left() > 1);
    CHECK_FALSE(outer.was_cut_short());
  }
  const TimeLimit limit(1e-9);
  const auto endless = [] {
    while (true) poll_interrupt();
  };
  CHECK_THROWS_WITH(endless(), Catch::Contains("`time_limit`"));
  CHECK_THROWS_WITH(limit.was_cut_short(), Catch::Contains("`time_limit`"));
}
