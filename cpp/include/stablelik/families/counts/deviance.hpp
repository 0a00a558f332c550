// Half a record's deviance, for counts and means of every size.
#pragma once

#include "stablelik/math/log1pmx.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Between these, counts and means can go to half_deviance as they are, and its result is 0 or a
/// normal number.
inline constexpr double least_moderate = 0x1p-700;
inline constexpr double most_moderate = 0x1p900;

/// Half the deviance, in the lanes that are moderate.
template <class V>
struct ModerateDeviance {
  V half;
  V sign;  ///< has the sign of the count less its mean
  Mask<V> moderate;
};

/// Half the deviance and the residual, which keeps its digits where its square is out of range.
template <class V>
struct ExtremeDeviance {
  V half;
  V residual;
};

template <class V>
STABLELIK_INLINE V residual_of(const V& half, const V& sign) noexcept {
  return flip_sign(sqrt(half + half), sign) + 0.0;
}

/// A deviance is proportional to its counts and means together. They are multiplied twice by this
/// power of two, which brings root^2 near 2^980.
template <class V>
STABLELIK_INLINE V scale_for(const V& root) noexcept {
  return from_bits(to_bits(0x1p490 / min(max(root, 0x1p-530), largest)) & exponent_bits);
}

/// From a count and log(count / mean), and from its mean and its excess times scale^2. `other` is
/// what the record's other count adds to the half deviance, also times scale^2.
template <class V>
STABLELIK_OUTLINE ExtremeDeviance<V> scaled_deviance(const V& count, const V& log_of_ratio,
                                                     const V& scale, const V& mean, const V& excess,
                                                     const V& other) noexcept {
  const V scaled_count = count * scale * scale;
  // Both may still be tiny beside the trials, which set the scale.
  const V lift = select(scaled_count + mean < 0x1p-300, 0x1p600, 1.0);
  const V lifted_mean = max(mean * lift, 0x1p-950);
  const V own = half_deviance<V>(scaled_count * lift, lifted_mean, excess * lift) / lift;
  const V half = select(scaled_count == 0.0 || mean == infinity, mean, own) + other;
  // Where the mean is lost beside its count, its logarithm is all that is needed of it.
  const Mask<V> mean_is_negligible = count > 0.0 && log_of_ratio > 400.0;
  const V per_count = log_of_ratio - 1.0 + other / max(scaled_count, smallest_normal);
  return {select(mean_is_negligible, count * per_count, half / scale / scale),
          select(mean_is_negligible, sqrt(count) * sqrt(per_count) * sqrt_two,
                 residual_of(half, excess) / scale)};
}

}  // namespace stablelik::STABLELIK_TARGET
