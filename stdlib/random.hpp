// A stream of random numbers, on a Boost.Random engine.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace bmod {

class Rng {
 public:
  // Streams with different seeds are independent. Derive a seed for each purpose with `combine`.
  explicit Rng(std::uint64_t seed);
  Rng(Rng&&) noexcept;
  Rng& operator=(Rng&&) noexcept;
  ~Rng();

  std::uint64_t bits();
  double uniform();                      // strictly between 0 and 1
  std::uint64_t below(std::uint64_t n);  // 0..n-1
  double normal();
  void fill_normal(std::span<double> out);
  double exponential();
  double gamma(double shape);
  double log_gamma(double shape);  // the log of a Gamma draw, which does not underflow for tiny shapes
  double poisson(double rate);
  double binomial(double n, double p);

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace bmod
