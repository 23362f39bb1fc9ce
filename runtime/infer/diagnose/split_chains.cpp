#include "runtime/infer/diagnose/split_chains.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <unsupported/Eigen/FFT>

namespace bmod {
namespace {

using Vector = Eigen::Map<const Eigen::VectorXd>;

// A lag costs one pass over the draws, and all lags by FFT cost about this many.
constexpr std::size_t most_direct_lags = 128;

}  // namespace

SplitChains::SplitChains(std::span<const double> values, std::size_t chains)
    : chains_(chains), length_(values.size() / chains / 2), deviations_(2 * length_ * chains) {
  if (is_too_short()) return;
  const std::size_t rows = values.size() / chains;
  Eigen::VectorXd means(2 * chains);
  for (std::size_t half = 0; half < 2; ++half) {
    const Eigen::Map<const Eigen::MatrixXd> draws(values.data() + half * (rows - length_) * chains, chains, length_);
    Eigen::Map<Eigen::MatrixXd> deviations(deviations_.data() + half * length_ * chains, chains, length_);
    auto mean = means.segment(half * chains, chains);
    mean = draws.rowwise().mean();
    deviations = draws.colwise() - mean;
  }
  within_ = autocovariance(0) * length_ / (length_ - 1.0);
  between_ = (means.array() - means.mean()).square().sum() / (2.0 * chains - 1);
}

double SplitChains::r_hat() const {
  if (between_ == 0 && within_ == 0) return 1;
  if (within_ < 1e-24 * between_) return std::numeric_limits<double>::infinity();  // what is left is rounding
  return std::sqrt((length_ - 1.0) / length_ + between_ / within_);
}

double SplitChains::autocovariance(std::size_t lag) const {
  const std::size_t half = length_ * chains_, shift = lag * chains_;
  double total = 0;
  for (const double* first : {deviations_.data(), deviations_.data() + half}) {
    total += Vector(first, half - shift).dot(Vector(first + shift, half - shift));
  }
  return total / deviations_.size();
}

std::vector<double> SplitChains::all_autocovariances() const {
  Eigen::FFT<double> fft;
  std::vector<double> padded(std::bit_ceil(2 * length_));
  std::vector<std::complex<double>> spectrum, power(padded.size());
  for (std::size_t half = 0; half < 2; ++half) {
    for (std::size_t chain = 0; chain < chains_; ++chain) {
      for (std::size_t t = 0; t < length_; ++t) padded[t] = deviations_[(half * length_ + t) * chains_ + chain];
      fft.fwd(spectrum, padded);
      for (std::size_t k = 0; k < power.size(); ++k) power[k] += std::norm(spectrum[k]) / deviations_.size();
    }
  }
  fft.inv(padded, power);
  return padded;
}

// Geyer's initial monotone sequence: pairs of autocorrelations are summed for as long as they are positive.
double SplitChains::ess() const {
  const double count = deviations_.size(), variance = within_ * (length_ - 1.0) / length_ + between_;
  if (is_too_short() || !(variance > 0)) return std::max(count, 1.0);
  std::vector<double> table;
  const auto correlation = [&](std::size_t lag) {
    if (lag == 0) return 1.0;
    if (lag == most_direct_lags) table = all_autocovariances();
    return 1 - (within_ - (table.empty() ? autocovariance(lag) : table[lag])) / variance;
  };
  double time = -1, last_pair = 2;
  for (std::size_t lag = 0;; lag += 2) {
    const double even = correlation(lag), pair = even + correlation(lag + 1);
    if (pair <= 0 || lag + 5 >= length_) {
      time += std::max(even, 0.0);
      break;
    }
    last_pair = std::min(last_pair, pair);
    time += 2 * last_pair;
  }
  return count / std::max(time, length_ > 5 ? 1 / std::log10(count) : 1.0);
}

}  // namespace bmod
