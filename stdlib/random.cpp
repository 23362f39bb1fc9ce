#include "stdlib/random.hpp"

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <cmath>

#include "lang/graph/op.hpp"

namespace bmod {
namespace {

// Boost's rejection tests lose their digits on larger counts. Those are split at an event whose time is drawn, which is
// exact (Devroye, "Non-Uniform Random Variate Generation", chapter X).
constexpr double largest_direct_count = 1e8;

}  // namespace

struct Rng::Engine {
  boost::random::mt19937_64 source;
};

Rng::Rng(std::uint64_t seed) : engine_(new Engine{boost::random::mt19937_64(seed)}) {}
Rng::Rng(Rng&&) noexcept = default;
Rng& Rng::operator=(Rng&&) noexcept = default;
Rng::~Rng() = default;

std::uint64_t Rng::bits() { return engine_->source(); }

double Rng::uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

std::uint64_t Rng::below(std::uint64_t n) {
  return n <= 1 ? 0 : boost::random::uniform_int_distribution<std::uint64_t>(0, n - 1)(engine_->source);
}

[[gnu::flatten]] double Rng::normal() { return boost::random::normal_distribution<double>()(engine_->source); }

[[gnu::flatten]] void Rng::fill_normal(std::span<double> out) {
  for (double& x : out) x = normal();
}

double Rng::exponential() { return boost::random::exponential_distribution<double>()(engine_->source); }

// Marsaglia and Tsang's method, which is four times as fast as Boost's own.
double Rng::gamma(double shape) {
  if (!(shape > 0) || std::isinf(shape)) return shape >= 0 ? shape : not_a_number;
  if (shape < 1) return std::exp(log_gamma(shape));
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double z = normal(), step = c * z;
    if (step <= -1) continue;
    const double growth = step * (3 + step * (3 + step));  // (1 + step)^3 - 1
    const double u = uniform(), squared = z * z;
    if (u < 1 - 0.0331 * squared * squared || std::log(u) < squared / 2 + d * (3 * std::log1p(step) - growth)) {
      return d * (1 + step) * (1 + step) * (1 + step);
    }
  }
}

double Rng::log_gamma(double shape) {
  if (!(shape > 0 && shape < 1)) return std::log(gamma(shape));
  const double boosted = std::log(gamma(shape + 1));
  return boosted - exponential() / shape;
}

double Rng::poisson(double rate) {
  if (!(rate > 0) || std::isinf(rate)) return rate >= 0 ? rate : not_a_number;
  // There, rounding hides all that a Normal leaves out.
  if (rate > largest_count) return std::round(rate + std::sqrt(rate) * normal());
  if (rate > largest_direct_count) {
    const double events = std::floor(rate - 4 * std::sqrt(rate)), time = gamma(events);
    return time < rate ? events + poisson(rate - time) : binomial(events - 1, rate / time);
  }
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(rate)(engine_->source));
}

double Rng::binomial(double n, double p) {
  if (!(n >= 0 && n < infinity && p >= 0 && p <= 1)) return not_a_number;
  if (n == 0 || p == 0 || p == 1) return n * p;
  if (n == 1) return uniform() < p;
  if (p > 0.5) return n - binomial(n, 1 - p);
  if (n > 1000 && n * p < 12) {  // Boost would raise a rounded 1 - p to the power n
    const double hazard = -std::log1p(-p);
    for (double successes = 0;; ++successes) {
      n -= std::floor(exponential() / hazard) + 1;
      if (n < 0) return successes;
    }
  }
  if (n > largest_direct_count) {
    if (n * p > largest_count) return std::round(n * p + std::sqrt(n * p * (1 - p)) * normal());
    // The trials are uniform numbers below p. The one of this rank is drawn, and the rest lie on either side of it.
    const double rank = std::floor(n * p), below = gamma(rank), x = below / (below + gamma(n - rank + 1));
    return x < p ? rank + binomial(n - rank, (p - x) / (1 - x)) : rank - 1 - binomial(rank - 1, (x - p) / x);
  }
  using Binomial = boost::random::binomial_distribution<std::int64_t>;
  return static_cast<double>(Binomial(std::llround(n), p)(engine_->source));
}

}  // namespace bmod
