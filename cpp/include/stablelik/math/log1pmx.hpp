// What is left of a logarithm once its tangent is taken away: log(1 + x) - x, and its weighted
// form, half the Poisson deviance. Near the tangent point both are a series in
// t = (a - b) / (a + b), since log(a / b) = 2 atanh(t).
#pragma once

#include "stablelik/math/count_coefficients.hpp"
#include "stablelik/math/log.hpp"
#include "stablelik/math/steps.hpp"

namespace stablelik::STABLELIK_TARGET {

/// 2 (atanh(t) - t) for |t| <= 1/2.
template <class V>
STABLELIK_INLINE V atanh_excess(V t) noexcept {
  const V square = t * t;
  return t * square * atanh_remainder(square);
}

/// log(1 + x) - x. With 1 + x = 2^k (1 + f) it is the same function of the small f, plus the line
/// k log 2 + f - x, whose leading terms cancel exactly.
template <class V>
class Log1pmx {
 public:
  static constexpr bool partial = true;

  STABLELIK_INLINE void prepare(const V& x) noexcept {
    const Exponent<V> exponent = exponent_of(x + 1.0);
    const V scale = exponent.divide(1.0), step = scale - 1.0;
    k_ = exponent.k;
    f_ = mul_add(x, scale, step);
    t_ = f_ / (f_ + 2.0);
    // f is exact for a negative x. For a positive one, the line goes round its rounding.
    const V whole = k_ * log_two_high;
    line_ = select(x < 0.0, (whole - x) + f_, mul_add(x, step, whole + step));
  }
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    const V result = line_ + neg_mul_add(f_, t_, mul_add(k_, log_two_low, atanh_excess(t_)));
    if (STABLELIK_LIKELY(all(least(x) > -1.0 && folded_sum(x) < 0x1p99))) return result;
    const V beyond = select(x > 0.0, -x, select(x == -1.0, -infinity, not_a_number));
    return select(x > -1.0 && x < 0x1p100, result, beyond);
  }

 private:
  V k_, f_, t_, line_;
};

template <class V = double>
STABLELIK_STEP V log1pmx(const Lane<V>& x) noexcept {
  return in_two_steps<Log1pmx<V>>(x);
}

/// count log(count / mean) - excess >= 0, where `excess` is count - mean to full relative
/// precision. It needs a count >= 0, a mean above 2^-950 and a sum below 2^1000.
///
/// Within a factor of 3 of the mean this is excess t + 2 count (atanh(t) - t). Further out little
/// cancels, and the same division and series give the logarithm.
template <class V>
class HalfDeviance {
 public:
  STABLELIK_INLINE void prepare(const V& count, const V& mean, const V& excess) noexcept {
    near_ = abs(excess) < (count + mean) * 0.5;
    if (all(near_)) {
      t_ = excess / (count + mean);
      k_ = 0.0;
      return;
    }
    const Exponent<V> exponent = exponent_of_ratio(count, mean);
    const V reduced = select(near_, count, exponent.divide(count));
    t_ = select(near_, excess, reduced - mean) / (reduced + mean);
    k_ = exponent.k;
  }
  STABLELIK_INLINE V finish(const V& count, const V& excess) const noexcept {
    const V series = atanh_excess(t_);
    const V logarithm = mul_add(k_, log_two, mul_add(t_, 2.0, series));
    return select(near_, mul_add(excess, t_, count * series), mul_sub(count, logarithm, excess));
  }

 private:
  V t_, k_;
  Mask<V> near_ = false;
};

template <class V>
STABLELIK_STEP V half_deviance(const V& count, const V& mean, const V& excess) noexcept {
  HalfDeviance<V> half;
  half.prepare(count, mean, excess);
  return half.finish(count, excess);
}

}  // namespace stablelik::STABLELIK_TARGET
