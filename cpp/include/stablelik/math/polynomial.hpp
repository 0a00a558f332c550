// Polynomials, two at a time. A multiply-add waits four cycles on the one before it, so two chains
// side by side take no longer than one.
#pragma once

#include "stablelik/simd/exact.hpp"

namespace stablelik::STABLELIK_TARGET {

/// a0 + a1 x + ... and b0 + b1 x + ... by Horner's rule, from the coefficients a0, b0, a1, b1, ...
/// The first polynomial may have one more than the second.
template <class V, class... Higher>
STABLELIK_INLINE Pair<V> polynomial_pair([[maybe_unused]] const V& x, double a0, double b0,
                                         Higher... higher) noexcept {
  if constexpr (sizeof...(higher) == 0) {
    return {a0, b0};
  } else if constexpr (sizeof...(higher) == 1) {
    return {mul_add(x, higher..., a0), b0};
  } else {
    const Pair<V> rest = polynomial_pair(x, higher...);
    return {mul_add(rest.first, x, a0), mul_add(rest.second, x, b0)};
  }
}

/// c0 + c1 x + ..., as its even and odd parts. For where the terms fall quickly or share a sign.
template <class V, class... Coefficients>
STABLELIK_INLINE V polynomial_given_square(const V& x, const V& square,
                                           Coefficients... coefficients) noexcept {
  const Pair<V> parts = polynomial_pair<V>(square, coefficients...);
  return mul_add(parts.second, x, parts.first);
}
template <class V, class... Coefficients>
STABLELIK_INLINE V polynomial(const V& x, Coefficients... coefficients) noexcept {
  return polynomial_given_square<V>(x, x * x, coefficients...);
}

template <class V>
struct Fraction {
  V numerator;
  V denominator;
};

/// From the coefficients of the denominator and the numerator in turn, constant terms first. The
/// last step's error is not damped, so it is rounded once on every target.
template <class V, class... Higher>
STABLELIK_INLINE Fraction<V> rational(const V& x, double d0, double n0, Higher... higher) noexcept {
  const Pair<V> rest = polynomial_pair(x, higher...);
  return {exact_mul_add<V>(rest.second, x, n0), exact_mul_add<V>(rest.first, x, d0)};
}

template <class V>
STABLELIK_INLINE V quotient(const Fraction<V>& fraction) noexcept {
  return fraction.numerator / fraction.denominator;
}

}  // namespace stablelik::STABLELIK_TARGET
