#include "runtime/infer/diagnose/series.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/op.hpp"
#include "runtime/infer/diagnose/ranks.hpp"
#include "stdlib/random.hpp"

using namespace bmod;

namespace {

// Four autoregressive chains on Lehmer's generator, which NumPy can repeat. The first is shifted.
std::vector<double> chains_with(std::size_t length, double correlation, double shift) {
  std::vector<double> values(4 * length);
  std::uint64_t state = 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    state = state * 48271 % 2147483647;
    values[i] = (i < 4 ? 0 : correlation * values[i - 4]) + state / 2147483647.0 - 0.5;
  }
  for (std::size_t i = 0; i < values.size(); i += 4) values[i] += shift;
  return values;
}

}  // namespace

TEST_CASE("ESS and R-hat equal those of the published formulas in NumPy") {
  struct Expected {
    std::size_t length;
    double correlation, shift, ess, bulk_ess, r_hat;
  };
  const Expected expected = GENERATE(Expected{500, 0.6, 0, 522.1032296, 521.2401341, 1.002806557},
                                     Expected{2000, 0.995, 0, 18.33140549, 18.95021547, 1.162345473},
                                     Expected{500, -0.3, 0.2, 63.05293300, 54.79527573, 1.049097198});
  const std::vector<double> values = chains_with(expected.length, expected.correlation, expected.shift);
  const Series series{values, {}, 4};
  CHECK(sample_mean(series).ess == Approx(expected.ess));
  CHECK(mixing(series).bulk_ess == Approx(expected.bulk_ess));
  CHECK(*mixing(series).r_hat == Approx(expected.r_hat));
  CHECK(r_hat_of(series) == mixing(series).r_hat);
}

TEST_CASE("independent Normal draws have the textbook errors") {
  std::vector<double> values(40000);
  Rng(1).fill_normal(values);
  CHECK(sample_mean({values}).error == Approx(1 / 200.0).epsilon(0.02));
  CHECK(sample_sd({values}).error == Approx(1 / 200.0 / std::sqrt(2)).epsilon(0.05));
  const Sampled median = sample_quantiles({values}, std::array{0.5})[0];
  CHECK(median.value == Approx(0).margin(0.025));
  CHECK(median.error == Approx(1.2533 / 200).epsilon(0.25));
  CHECK_FALSE(mixing({values}).r_hat);
}

TEST_CASE("weights count as repeats do") {
  const std::vector<double> values{3, 1, 2, 7}, weights{0.5, 0.25, 0.25, 0};
  const Series series{values, weights};
  CHECK(sample_mean(series).value == 2.25);
  CHECK(sample_mean(series).ess <= Approx(8 / 3.0));
  const std::vector<Sampled> quantiles = sample_quantiles(series, std::array{0.25, 0.5, 0.51, 1.0});
  CHECK(quantiles[0].value == 1);
  CHECK(quantiles[1].value == 2);
  CHECK(quantiles[2].value == 3);
  CHECK(quantiles[3].value == 3);
}

TEST_CASE("a constant series is worth its length, and chains stuck apart are not") {
  std::vector<double> values(400, 1);
  CHECK(sample_mean({values, {}, 4}).ess == 400);
  CHECK_FALSE(mixing({values, {}, 4}).r_hat);
  for (std::size_t i = 0; i < values.size(); i += 4) values[i] = 0;
  CHECK(*mixing({values, {}, 4}).r_hat > 2);
}

TEST_CASE("sorting copes with ties, far outliers and infinities") {
  Rng rng(2);
  std::vector<double> values;
  for (int i = 0; i < 1000; ++i) values.push_back(i % 3 == 0 ? 1 : rng.normal() / rng.normal());
  values.push_back(GENERATE(0.0, 1e308, -infinity));
  const std::vector<Ranked> sorted = sorted_with_positions(values);
  CHECK(std::ranges::is_sorted(sorted, {}, &Ranked::value));
  CHECK(std::ranges::all_of(sorted, [&](const Ranked& item) { return values[item.position] == item.value; }));
  CHECK(std::ranges::is_sorted(distances_from_median(sorted), {}, &Ranked::value));
}

TEST_CASE("a quantile of counts has an error if the next count lies within a few standard errors") {
  // The share of zeros, 0.48, is 2.5 standard errors short of a half.
  std::vector<double> values(4000, 1.0);
  std::fill_n(values.begin(), 1920, 0.0);
  const std::vector<Sampled> quantiles = sample_quantiles({values}, std::array{0.5, 0.75});
  CHECK(quantiles[0].value == 1);
  CHECK(quantiles[0].error == 0.25);
  CHECK(quantiles[1].error == 0);
}
