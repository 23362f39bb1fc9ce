// The routines that draw noise. cells.cpp includes this once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace bmod::kernel::HWY_NAMESPACE::sparse {

// Blackman and Vigna's xoshiro256+ in each lane.
class Stream {
 public:
  HWY_INLINE Stream(const latent::Algebra::Seeds& seeds, std::size_t lane)
      : a_(hn::LoadU(Bits(), &seeds[lane])),
        b_(hn::LoadU(Bits(), &seeds[lanes + lane])),
        c_(hn::LoadU(Bits(), &seeds[2 * lanes + lane])),
        d_(hn::LoadU(Bits(), &seeds[3 * lanes + lane])) {}

  // Never 0 or 1.
  HWY_INLINE Vector uniform() {
    const auto drawn = hn::Add(a_, d_), shifted = hn::ShiftLeft<17>(b_);
    c_ = hn::Xor(c_, a_), d_ = hn::Xor(d_, b_), b_ = hn::Xor(b_, c_), a_ = hn::Xor(a_, d_);
    c_ = hn::Xor(c_, shifted);
    d_ = hn::Or(hn::ShiftLeft<45>(d_), hn::ShiftRight<19>(d_));
    return hn::Sub(hn::Or(hn::BitCast(tag, hn::ShiftRight<12>(drawn)), all(1)), all(1 - 0x1p-53));
  }

 private:
  using Bits = hn::RebindToUnsigned<Tag>;
  hn::Vec<Bits> a_, b_, c_, d_;
};

// By the transform of Box and Muller.
inline void fill_normal(std::size_t count, const latent::Algebra::Seeds& seeds, double* cells) {
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    Stream stream(seeds, lane);
    for (std::size_t i = 0; i < count; i += 2) {
      const Vector radius = hn::Sqrt(hn::Mul(all(-2), log(stream.uniform())));
      const Vector angle = hn::Mul(stream.uniform(), all(2 * std::numbers::pi));
      Out{cells + lane}.set(i, hn::Mul(radius, hn::Cos(tag, angle)));
      if (i + 1 < count) Out{cells + lane}.set(i + 1, hn::Mul(radius, hn::Sin(tag, angle)));
    }
  }
}

// Proposals for a tier are logistic, of about unit variance. Under a Normal one an effect would stick in a long tail.
constexpr double logistic_scale = 0.6;

HWY_INLINE Vector logistic_density(Vector x) {
  const Vector decay = exp(hn::Mul(hn::Abs(x), all(-1 / logistic_scale)));
  const Vector share = reciprocal(hn::Add(all(1), decay));
  return hn::Mul(decay, hn::Mul(share, share));
}

// A proposal is more often on the other side of 0, which makes up for those that are turned down.
inline void redraw(const latent::Tier& tier, const latent::Algebra::Seeds& seeds, double* noise, double* former) {
  constexpr double same_side = 0.4;
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    Stream stream(seeds, lane);
    for (std::size_t k = 0; const std::uint32_t j : tier.redrawn.places) {
      const Vector old = Out{noise + lane}[j], u = stream.uniform();
      const Vector size = hn::Mul(all(logistic_scale), log(hn::MulSub(all(2), reciprocal(u), all(1))));
      const Vector side = hn::Xor(hn::Sub(all(same_side), stream.uniform()), hn::And(old, all(-0.0)));
      Out{former + lane}.set(k++, old);
      Out{noise + lane}.set(j, hn::CopySign(size, side));
    }
  }
}

inline double judge(const latent::Tier& tier, const latent::Algebra::Seeds& seeds, const latent::TierTrial& trial,
                    Cell& gains) {
  Vector accepted = all(0);
  for (std::size_t lane = 0; lane < lanes; lane += vector_lanes) {
    Stream stream(seeds, lane);
    const Out noise{trial.noise + lane}, effects{trial.effects + lane}, shares{trial.shares + lane};
    const In former{trial.former + lane}, new_effects{trial.new_effects + lane}, new_shares{trial.new_shares + lane};
    Vector gained = all(0);
    for (std::size_t unit = 0; unit < tier.moved.size(); ++unit) {
      const auto moved = tier.moved[unit];
      const std::size_t first = tier.redrawn.starts[unit], end = tier.redrawn.starts[unit + 1];
      Vector gain = all(0), back = all(1), forth = stream.uniform();
      for (const std::uint32_t i : moved) gain = hn::Add(gain, hn::Sub(new_shares[i], shares[i]));
      for (std::size_t k = first; k < end; ++k) {
        back = hn::Mul(back, logistic_density(former[k]));
        forth = hn::Mul(forth, logistic_density(noise[tier.redrawn.places[k]]));
      }
      const Mask is_taken = hn::And(hn::Lt(forth, hn::Mul(back, exp(gain))), hn::Lt(gain, all(infinity)));
      for (const std::uint32_t i : moved) {
        effects.set(i, hn::IfThenElse(is_taken, new_effects[i], effects[i]));
        shares.set(i, hn::IfThenElse(is_taken, new_shares[i], shares[i]));
      }
      for (std::size_t k = first; k < end; ++k)
        noise.set(tier.redrawn.places[k], hn::IfThenElse(is_taken, noise[tier.redrawn.places[k]], former[k]));
      gained = hn::Add(gained, hn::IfThenElseZero(is_taken, gain));
      accepted = hn::Add(accepted, one_if(is_taken));
    }
    store(gained, gains.data() + lane);
  }
  return hn::GetLane(hn::SumOfLanes(tag, accepted)) / static_cast<double>(lanes * tier.moved.size());
}

}  // namespace bmod::kernel::HWY_NAMESPACE::sparse
HWY_AFTER_NAMESPACE();
