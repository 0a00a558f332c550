// Factorials and binomial coefficients in log space, without differences of log-gammas.
//
// Stirling's formula is made exact by a small shift: x! = sqrt(2 pi g(x)) (x / e)^x, where g(x) - x
// falls from 0.176 at x = 1 to 1/6. The powers cancel on paper, and the g's share one logarithm.
#pragma once

#include "stablelik/math/count_coefficients.hpp"
#include "stablelik/math/log.hpp"

namespace stablelik::STABLELIK_TARGET {

/// g(x), for x >= 1.
template <class V>
STABLELIK_OUTLINE V stirling_shifted(const V& x) noexcept {
  return x + quotient(stirling_shift<V>(min(x, 0x1p60)));
}

/// log(count^count exp(-count) / count!), the Poisson log probability at its peak, for a count of
/// at least 1.
template <class V>
STABLELIK_OUTLINE V poisson_peak(const V& count) noexcept {
  return mul_sub(log<V>(stirling_shifted(count)), -0.5, log_sqrt_two_pi);
}

/// The binomial log probability of a successes and b failures at p = a / n, where n = a + b and
/// each is 0 or at least 1.
template <class V>
STABLELIK_OUTLINE V binomial_peak(const V& a, const V& b, const V& n) noexcept {
  const V variance = stirling_shifted(a) * (stirling_shifted(b) / stirling_shifted(n));
  return select(min(a, b) == 0.0, 0.0, mul_sub(log<V>(variance), -0.5, log_sqrt_two_pi));
}

/// A function f of z at the corner x of the rectangle x, x + a, x + b, x + a + b, and its
/// differences across that rectangle, each divided by the steps taken.
template <class V>
struct MixedDifference {
  V value = 0.0, by_a = 0.0, by_b = 0.0, by_both = 0.0;
};

/// The mixed difference of log Gamma(z) - (z - 1/2) log z + z at x >= 10, over a b. Horner's rule
/// runs on the differences themselves, so that none is formed by subtraction.
template <class V>
STABLELIK_INLINE V stirling_series_difference(double x, const V& a, const V& b) noexcept {
  const V over_a = 1.0 / (a + x), over_b = 1.0 / (b + x), over_both = 1.0 / (a + b + x);
  MixedDifference<V> f;
  const auto divide_by_z = [&] {
    f.value = f.value * (1.0 / x);
    f.by_a = (f.by_a - f.value) * over_a;
    f.by_b = (f.by_b - f.value) * over_b;
    f.by_both = (f.by_both - f.by_a - f.by_b) * over_both;
  };
  // Bernoulli's numbers B(2k) over 2k (2k - 1), from k = 8 down.
  constexpr double terms[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                              -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};
  for (const double term : terms) {
    divide_by_z();
    f.value = f.value + term;
    divide_by_z();
  }
  return f.by_both;
}

/// log((a + b)! / (a! b!)) for 0 < a < 1 and b >= a, where it vanishes in proportion to a, and to
/// a small b. It is the sum over j >= 1 of log(1 + a b / (j (j + a + b))): nine terms as they are,
/// and the rest by Stirling's series.
template <class V>
STABLELIK_OUTLINE V log_binom_of_fraction(const V& fraction, const V& b) noexcept {
  constexpr int x = 10;
  // Past these bounds the result is linear in a, and b changes one logarithm alone.
  const V a = max(fraction, 0x1p-100), bounded = min(b, 0x1p100), n = a + bounded;
  const auto term = [&](double j) { return a * bounded / ((n + j) * j); };
  V product_excess = 0.0;
  for (int j = x - 1; j >= 1; --j) {
    product_excess = mul_add(term(j), product_excess + 1.0, product_excess);
  }
  const V cancelling = mul_sub(bounded, log1p_in_range<V>(a / (bounded + x)),
                               log1p_in_range<V>(term(x)) * (x - 0.5));
  const V rest = mul_add(a * bounded, stirling_series_difference(x, a, bounded), cancelling);
  const V result = log1p_in_range(product_excess) + mul_add(a, log1p<V>(b / (a + x)), rest);
  return result * (fraction / a);
}

/// log(n! / (k! (n - k)!)) for real 0 <= k <= n: n times the entropy of k / n, plus the log
/// probability at the peak.
template <class V = double>
STABLELIK_OUTLINE V log_binom(const Lane<V>& n, const Lane<V>& k) noexcept {
  const V a = min(n - k, k), b = n - a;
  const Mask<V> fraction = a > 0.0 && a < 1.0;
  V result = 0.0;
  if (!all(fraction)) {
    result = mul_add(a, log_ratio<V>(n, max(a, 1.0), b),
                     mul_add(b, log1p_in_range<V>(a / b), binomial_peak<V>(a, b, n)));
    if (all(a >= 1.0 && k >= 1.0 && n < infinity)) return result;
  }
  if (any(fraction)) result = select(fraction, log_binom_of_fraction(a, b), result);
  result = select(a == 0.0, 0.0, select(n == infinity, infinity, result));
  return select(k >= 0.0 && a >= 0.0, result, not_a_number);
}

}  // namespace stablelik::STABLELIK_TARGET
