#include <bmod/bmod.h>

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <future>
#include <memory>
#include <string>

using Catch::Contains;

namespace {

constexpr const char* coin = "p ~ Beta(1, 1); observe 7 ~ Binomial(10, p)";
constexpr const char* endless = R"(set method = "mcmc"; set tolerance = 1e-9; set time_limit = 600; query E(p))";

struct Handle {
  operator bmod_session*() const { return session.get(); }

  const bmod_value& field(const char* name, std::size_t entry = 0) const {
    REQUIRE(bmod_result(*this)->count > entry);
    const bmod_value* found = bmod_field(&bmod_result(*this)->items[entry], name);
    REQUIRE(found != nullptr);
    return *found;
  }
  std::string text(const char* name, std::size_t entry = 0) const { return field(name, entry).texts[0]; }
  double ask(const char* expression) const {
    REQUIRE(bmod_ask(*this, expression) == BMOD_OK);
    return field("value").numbers[0];
  }

  std::unique_ptr<bmod_session, void (*)(bmod_session*)> session{bmod_open(), bmod_close};
};

}  // namespace

TEST_CASE("a table goes in as buffers, and a labelled array comes out") {
  const Handle session;
  const std::size_t rows = 4;
  const std::array amounts{1.0, 2.0, 4.0, std::nan("")}, codes{1.0, 0.0, 1.0, 0.0};
  const std::array levels{"small", "large"};
  const std::array columns{
      bmod_value{.kind = BMOD_NUMBERS, .name = "y", .rank = 1, .shape = &rows, .numbers = amounts.data()},
      bmod_value{BMOD_TEXTS, BMOD_RANKED, "size", 1, &rows, codes.data(), nullptr, 2, levels.data()}};
  const bmod_value table{.kind = BMOD_RECORD, .count = 2, .items = columns.data()};
  REQUIRE(bmod_bind(session, "d", &table) == BMOD_OK);
  REQUIRE(bmod_run(session, "data d; e = drop_missing(d); query sum(e.y, by=e.size); query d.y", nullptr) == BMOD_OK);
  const bmod_value& sums = session.field("value");
  REQUIRE((sums.rank == 1 && sums.shape[0] == 2 && sums.labels != nullptr));
  CHECK((sums.numbers[0] == 2 && sums.numbers[1] == 5));
  CHECK(std::string(sums.labels[0].texts[0]) == "small");
  CHECK(bmod_is_missing(session.field("value", 1).numbers[3]) == 1);
  CHECK(bmod_is_missing(std::nan("")) == 0);
}

TEST_CASE("a fault of the caller's is told, and changes nothing") {
  const Handle session;
  const double beyond = 1;
  const std::size_t huge = SIZE_MAX;
  const char* text = "only";
  bmod_value circle{.kind = BMOD_LIST, .count = 1};
  circle.items = &circle;
  for (const bmod_value& malformed : {bmod_value{.kind = 99}, bmod_value{.kind = BMOD_NUMBERS}, circle,
                                      bmod_value{.kind = BMOD_NUMBERS, .rank = 1, .numbers = &beyond},
                                      bmod_value{.kind = BMOD_TEXTS, .numbers = &beyond, .count = 1, .texts = &text}})
    CHECK(bmod_bind(session, "x", &malformed) == BMOD_MISUSE);
  const bmod_value vast{.kind = BMOD_NUMBERS, .rank = 1, .shape = &huge, .numbers = &beyond};
  CHECK(bmod_bind(session, "x", &vast) == BMOD_ERROR);
  CHECK(bmod_run(nullptr, "query 1", nullptr) == BMOD_MISUSE);
  CHECK(bmod_run(session, nullptr, nullptr) == BMOD_MISUSE);
  CHECK(bmod_set(session, "colour", "1") == BMOD_MISUSE);
  CHECK(bmod_run(session, "data x", nullptr) == BMOD_ERROR);
  CHECK_THAT(session.text("message"), Contains("`x` has no value"));
}

TEST_CASE("the statements above a fault stay in force") {
  const Handle session;
  REQUIRE(bmod_run(session, "a = 2\nquery a\nb = [1][5]", "model.bmod") == BMOD_ERROR);
  CHECK(session.text("kind", 1) == "error");
  CHECK((session.text("file", 1) == "model.bmod" && session.field("line", 1).numbers[0] == 3));
  REQUIRE(bmod_run(session, "b = a + 1", nullptr) == BMOD_OK);
  CHECK(session.ask("b") == 3);
}

TEST_CASE("entries follow the prompt, and come as JSON") {
  const Handle session;
  REQUIRE(bmod_enter(session, coin, nullptr) == BMOD_OK);
  CHECK(bmod_enter(session, "p ~ Beta(3,", nullptr) == BMOD_INCOMPLETE);
  REQUIRE(bmod_enter(session, "p ~ Beta(3, 7); E(p); plot p", nullptr) == BMOD_OK);
  CHECK_THAT(bmod_result_json(session), Contains(R"({"format": 1,)") && Contains(R"("value": 0.5,)") &&
                                            Contains(R"("plots": ["<svg)") && Contains(R"("notes": ["this replaces)"));
}

TEST_CASE("the log likelihood is that of the draws beside it") {
  const Handle session;
  REQUIRE(bmod_run(session, "y = [1, missing, 3]; mu ~ Normal(0, 1); observe y ~ Normal(mu, 1)", nullptr) == BMOD_OK);
  REQUIRE(bmod_export(session, nullptr, BMOD_UNKNOWNS | BMOD_LOG_LIKELIHOOD) == BMOD_OK);
  const bmod_value *mu = bmod_field(bmod_field(&session.field("value"), "posterior"), "mu"),
                   *logs = bmod_field(bmod_field(&session.field("value"), "log_likelihood"), "y");
  REQUIRE((mu != nullptr && logs != nullptr && logs->rank == 3 && logs->shape[2] == 2));
  CHECK(logs->labels[2].numbers[1] == 3);
  const std::size_t last = mu->shape[0] * mu->shape[1] - 1;
  CHECK(logs->numbers[2 * last + 1] == Approx(-std::pow(3 - mu->numbers[last], 2) / 2 - std::log(2 * M_PI) / 2));
}

TEST_CASE("a call is halted by its watcher, and the session goes on") {
  Handle session;
  bmod_set(session, "threads", GENERATE("1", "2"));
  REQUIRE(bmod_run(session, coin, nullptr) == BMOD_OK);
  const auto halt_if_refused = [](const bmod_progress* progress) {
    return bmod_ask(*static_cast<Handle*>(progress->context), "1") == BMOD_MISUSE ? 1 : 0;
  };
  bmod_watch(session, halt_if_refused, &session);
  CHECK(bmod_run(session, endless, nullptr) == BMOD_INTERRUPTED);
  bmod_watch(session, nullptr, nullptr);
  REQUIRE(bmod_set(session, "method", "auto") == BMOD_OK);
  CHECK(session.ask("E(p)") == Approx(2.0 / 3));
}

TEST_CASE("cancelling one session leaves another alone") {
  const Handle busy, other;
  std::promise<void> has_begun;
  struct Start {
    std::promise<void>* promise;
  } start{&has_begun};
  const auto tell = [](const bmod_progress* progress) {
    std::promise<void>*& promise = static_cast<Start*>(progress->context)->promise;
    if (promise != nullptr) promise->set_value();
    promise = nullptr;
    return 0;
  };
  REQUIRE(bmod_run(busy, coin, nullptr) == BMOD_OK);
  bmod_watch(busy, tell, &start);
  const std::future<void> begun = has_begun.get_future();
  auto status = std::async(std::launch::async, [&] { return bmod_run(busy, endless, nullptr); });
  begun.wait();
  bmod_run(other, "p ~ Beta(1, 3)", nullptr);
  bmod_cancel(busy);
  CHECK(other.ask("E(p)") == 0.25);
  CHECK(status.get() == BMOD_INTERRUPTED);
}
