// The normal quantile: a table in the smaller tail's probability, and beyond it a leading term with
// a small rational correction.
#pragma once

#include "stablelik/math/normal.hpp"
#include "stablelik/math/tables/normal_quantile.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The x > 39 with log Phi(-x) = log_tail: the asymptotic series of x^2, then one Newton step.
template <class V>
STABLELIK_OUTLINE V far_normal_quantile(const V& log_tail) noexcept {
  const V half_square = min(max(-log_tail, 700.0), 0x1p64);
  const V logarithm = log<V>(half_square * (4 * pi));
  const V start = sqrt(half_square * 2.0 - logarithm + (logarithm * 0.5 - 1.0) / half_square);
  const Curve<V> curve = normal_log_cdf<1>(-start);
  const V refined = start + (curve.value - log_tail) / curve.slope;
  return select(log_tail < -0x1p64, sqrt(log_tail * -0.5) * 2.0, refined);
}

/// The x with log Phi(-x) = log_tail, for a tail below the table's.
template <class V>
STABLELIK_STEP V quantile_beyond_table(const V& log_tail) noexcept {
  const V t = sqrt(log_tail * -2.0);
  const V size = t - quotient(tail_quantile<V>(t - 4.0));
  const Mask<V> far = t > 39.0;
  if (STABLELIK_LIKELY(!any(far))) return size;
  return select(far, far_normal_quantile(copy_of(log_tail)), size);
}

/// The x >= 0 with Phi(-x) = tail <= 1/2, in two steps, for the lanes that the table covers.
template <class V>
class TabulatedQuantile {
 public:
  STABLELIK_INLINE void prepare(const V& tail) noexcept {
    static_assert(quantile_steps == 1 << 5);
    V point = tail;
    all_inside_ = all(covers(tail));
    any_inside_ = true;
    if (STABLELIK_UNLIKELY(!all_inside_)) {
      any_inside_ = any(covers(tail));
      if (!any_inside_) return;
      point = select(covers(tail), tail, 0.5);
    }
    place_.template on_binade_grid<5>(point, quantile_low);
  }

  /// log_tail() gives log(tail), for the other lanes.
  template <class LogTail>
  STABLELIK_INLINE V finish(const V& tail, const LogTail& log_tail) const noexcept {
    V size = 0.0;
    if (any_inside_) {
      const V ratio = place_.value_in(normal_quantile_rows());
      size = STABLELIK_HAS_FMA ? neg_mul_add(ratio, tail, ratio * 0.5) : ratio * (0.5 - tail);
    }
    if (STABLELIK_LIKELY(all_inside_)) return size;
    return select(covers(tail), size, quantile_beyond_table<V>(log_tail()));
  }

 private:
  static STABLELIK_INLINE Mask<V> covers(const V& tail) noexcept { return tail >= quantile_low; }

  TablePlace<V> place_;
  bool all_inside_, any_inside_;
};

template <class V>
class Ndtri {
 public:
  static constexpr bool partial = true;

  STABLELIK_INLINE void prepare(const V& p) noexcept { size_.prepare(min(p, 1.0 - p)); }
  STABLELIK_INLINE V finish(const V& p) const noexcept {
    const V tail = min(p, 1.0 - p);
    const auto log_tail = [&]() STABLELIK_INLINE_LAMBDA { return log<V>(tail); };
    return flip_sign<V>(size_.finish(tail, log_tail), p - 0.5);
  }

 private:
  TabulatedQuantile<V> size_;
};

/// The x with Phi(x) = p.
/// Worst error seen: 2.19 ULP at 0.02936985647991762 (2.64 unfused).
template <class V = double>
STABLELIK_OUTLINE V ndtri(const Lane<V>& p) noexcept {
  return in_two_steps<Ndtri<V>>(p);
}

template <class V>
class NdtriExp {
 public:
  static constexpr bool partial = true;

  STABLELIK_INLINE void prepare(const V& log_p) noexcept {
    if (all(log_p < -11.0)) return;
    const Decay<V> p = decay<V>(-log_p);
    tail_ = min(select(is_upper(log_p), p.lost, p.remaining), 0.5);
    size_.prepare(tail_);
  }
  STABLELIK_INLINE V finish(const V& log_p) const noexcept {
    if (all(log_p < -11.0)) return -quantile_beyond_table(log_p);
    const auto log_tail = [&]() STABLELIK_INLINE_LAMBDA {
      const Mask<V> near_one = log_p > -2 * quantile_low;
      return any(near_one) ? select(near_one, log<V>(select(near_one, tail_, 1.0)), log_p) : log_p;
    };
    const V size = size_.finish(tail_, log_tail);
    return select(log_p > 0.0, not_a_number, select(is_upper(log_p), size, -size));
  }

 private:
  static STABLELIK_INLINE Mask<V> is_upper(const V& log_p) noexcept { return log_p >= -log_two; }

  V tail_;
  TabulatedQuantile<V> size_;
};

/// The x with log Phi(x) = log_p.
template <class V = double>
STABLELIK_OUTLINE V ndtri_exp(const Lane<V>& log_p) noexcept {
  return in_two_steps<NdtriExp<V>>(log_p);
}

}  // namespace stablelik::STABLELIK_TARGET
