// Sums and differences of exponentials, in log space.
#pragma once

#include "stablelik/math/exp.hpp"
#include "stablelik/math/log.hpp"
#include "stablelik/math/piecewise.hpp"
#include "stablelik/math/tables/logistic.hpp"

namespace stablelik::STABLELIK_TARGET {

/// log(1 + exp(-|x|)), in two steps. Beyond its table it is exp(-|x|).
template <class V>
class Log1pDecay {
 public:
  STABLELIK_INLINE void prepare(const V& x) noexcept {
    V size = abs(x);
    const Mask<V> inside = size < logistic_high;
    all_inside_ = all(inside);
    if (STABLELIK_UNLIKELY(!all_inside_)) size = select(inside, size, 0.0);
    place_.on_even_grid(size, grid_shift(logistic_steps));
  }
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    if (STABLELIK_LIKELY(all_inside_)) return place_.value_in(log1p_decay_rows());
    const V decay = exp_of_negative<V>(-abs(x));
    return any(abs(x) < logistic_high) ? finish(x, decay) : decay;
  }
  /// For a caller that has exp(-|x|).
  STABLELIK_INLINE V finish(const V& x, const V& decay) const noexcept {
    return select(abs(x) < logistic_high, place_.value_in(log1p_decay_rows()), decay);
  }

 private:
  TablePlace<V> place_;
  bool all_inside_;
};

template <class V>
struct Log1pExp : Log1pDecay<V> {
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    return Log1pDecay<V>::finish(x) + max(x, 0.0);
  }
};

/// log(1 + exp(x)).
/// Worst error seen: 1.49 ULP at 0.2812822469232024 (1.51 unfused).
template <class V = double>
STABLELIK_STEP V log1pexp(const Lane<V>& x) noexcept {
  return in_two_steps<Log1pExp<V>>(x);
}

/// log(exp(a) + exp(b)).
template <class V>
STABLELIK_OUTLINE V log_sum(const V& a, const V& b) noexcept {
  const V larger = max(a, b);
  return select(larger == -infinity, larger, larger + log1pexp<V>(min(a, b) - larger));
}

/// One reduction gives both 1 - exp(x) and its distance from 1.
template <class V>
class Log1mExp {
 public:
  static constexpr bool partial = true;

  STABLELIK_INLINE void prepare(const V& x) noexcept {
    const Decay<V> parts = decay<V>(max(-x, -1.0));
    rest_ = parts.lost;
    change_ = -parts.remaining;
  }
  STABLELIK_INLINE V finish(const V&) const noexcept { return log_near_one<V>(rest_, change_); }

 private:
  V rest_, change_;
};

/// log(1 - exp(x)) for x <= 0.
/// Worst error seen: 2.06 ULP at -0.9960732943629534.
template <class V = double>
STABLELIK_INLINE V log1mexp(const Lane<V>& x) noexcept {
  return in_two_steps<Log1mExp<V>>(x);
}

/// log(exp(a) - exp(b)) for a >= b.
template <class V = double>
STABLELIK_INLINE V logdiffexp(const Lane<V>& a, const Lane<V>& b) noexcept {
  return a + log1mexp<V>(select(b == -infinity, b, b - a));
}

/// The same as a shortcut for array loops (see array/shortcut.hpp).
template <class V>
class UsualLogDiffExp {
 public:
  static constexpr int inputs = 2, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept { rest_.prepare(in[1] - in[0]); }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    out[0] = in[0] + rest_.finish(in[1] - in[0]);
    return !any(is_nan(folded_sum(out[0])));
  }

 private:
  Log1mExp<V> rest_;
};

/// exp(x) - 1 by Kahan's (u - 1) x / log u, given u = exp(x): the error of u cancels in the ratio.
/// Below 0.02 in size it is the Taylor series, and u is not used.
template <class V = double>
STABLELIK_INLINE V expm1_kahan(const Lane<V>& x, const Lane<V>& u) noexcept {
  const Mask<V> small = abs(x) < 0.02;
  const V terms = polynomial(x, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                             1.0 / 40320, 1.0 / 362880);
  const V series = select(x == 0.0, x, mul_add(x * x, terms, x));
  if (all(small)) return series;
  const V difference = u - 1.0;
  const V log_u = log<V>(u);
  const V corrected = mul_add(difference, (x - log_u) / log_u, difference);
  return select(small, series, select(abs(x) < 40.0, corrected, difference));
}

template <class V = double>
STABLELIK_INLINE V expm1_kahan(const Lane<V>& x) noexcept {
  return expm1_kahan<V>(x, all(abs(x) < 0.02) ? V(1.0) : exp<V>(x));
}

}  // namespace stablelik::STABLELIK_TARGET
