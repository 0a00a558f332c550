// Numbers with a double's digits and a far wider range, for the rare records whose intermediate
// results overflow. They take the place of a lane type, one record at a time.
#pragma once

#include "stablelik/math/exp.hpp"
#include "stablelik/math/log.hpp"

namespace stablelik::STABLELIK_TARGET {

/// fraction * 2^exponent, with 1/2 <= |fraction| < 1 unless it is 0, infinite or NaN.
struct Extended {
  double fraction;
  int exponent = 0;

  STABLELIK_OUTLINE Extended(double x = 0, int power = 0) noexcept : fraction(x) {
    // 0 sorts below every other size, and infinity above.
    constexpr int beyond = 1 << 24;
    if (is_positive_normal(abs(x))) {
      exponent = static_cast<int>((to_bits(x) & exponent_bits) >> 52) - 1022 + power;
      fraction = from_bits((to_bits(x) & ~exponent_bits) | to_bits(0.5));
    } else if (x != 0 && is_finite(x)) {
      fraction = ::frexp(x, &exponent);
      exponent += power;
    } else {
      exponent = x == 0 ? -beyond : beyond;
    }
  }

  /// The double nearest to this / 2^power.
  STABLELIK_INLINE double over(int power) const noexcept {
    return ::ldexp(fraction, exponent - power);
  }
  STABLELIK_INLINE double rounded() const noexcept { return over(0); }

  friend STABLELIK_INLINE Extended operator-(const Extended& a) noexcept {
    return {-a.fraction, a.exponent};
  }
  friend STABLELIK_INLINE Extended operator*(const Extended& a, const Extended& b) noexcept {
    return {a.fraction * b.fraction, a.exponent + b.exponent};
  }
  friend STABLELIK_INLINE Extended operator/(const Extended& a, const Extended& b) noexcept {
    return {a.fraction / b.fraction, a.exponent - b.exponent};
  }
  friend STABLELIK_OUTLINE Extended operator+(const Extended& a, const Extended& b) noexcept {
    const Extended &larger = a.exponent > b.exponent ? a : b,
                   &other = a.exponent > b.exponent ? b : a;
    const int apart = larger.exponent - other.exponent;
    if (apart > 60) return larger;
    const double power = from_bits(static_cast<std::uint64_t>(1023 - apart) << 52);
    return {larger.fraction + other.fraction * power, larger.exponent};
  }
  friend STABLELIK_INLINE Extended operator-(const Extended& a, const Extended& b) noexcept {
    return a + -b;
  }
  /// a + b, or 0 if that is only their rounding error, which a tiny divisor would make infinite.
  friend STABLELIK_INLINE Extended derivative_sum(const Extended& a, const Extended& b) noexcept {
    const Extended sum = a + b;
    return sum.exponent < a.exponent - 47 ? 0.0 : sum;
  }
  friend STABLELIK_INLINE bool operator==(const Extended& a, const Extended& b) noexcept {
    return a.fraction == b.fraction && a.exponent == b.exponent;
  }
  friend STABLELIK_INLINE bool operator<(const Extended& a, const Extended& b) noexcept {
    return (a - b).fraction < 0;
  }
  friend STABLELIK_INLINE bool operator>(const Extended& a, const Extended& b) noexcept {
    return b < a;
  }
  friend STABLELIK_INLINE Extended select(bool mask, const Extended& yes,
                                          const Extended& no) noexcept {
    return mask ? yes : no;
  }
  friend STABLELIK_INLINE Extended min(const Extended& x, const Extended& limit) noexcept {
    return limit < x ? limit : x;
  }
  friend STABLELIK_INLINE Extended max(const Extended& x, const Extended& limit) noexcept {
    return limit > x ? limit : x;
  }
  friend STABLELIK_INLINE Extended abs(const Extended& x) noexcept {
    return {abs(x.fraction), x.exponent};
  }

  friend STABLELIK_OUTLINE Extended log_ratio(const Extended& a, const Extended& b) noexcept {
    const int apart = a.exponent - b.exponent;
    if (-900 < apart && apart < 900) return log_ratio<double>(a.over(b.exponent), b.fraction);
    return mul_add(apart, log_two, log_ratio<double>(a.fraction, b.fraction));
  }
  friend STABLELIK_INLINE Extended log_product(const Extended& a, const Extended& b) noexcept {
    return log_ratio(a * b, 1.0);
  }
  /// For arguments that doubles can hold.
  friend STABLELIK_INLINE Extended log_minus(const Extended& x, const Extended& offset) noexcept {
    return log_minus<double>(x.rounded(), offset.rounded());
  }
};

template <>
STABLELIK_INLINE Extended log<Extended>(const Extended& x) noexcept {
  return log_ratio(x, 1.0);
}

template <>
STABLELIK_INLINE Extended log1p<Extended>(const Extended& x) noexcept {
  if (x.exponent < -100) return x;
  return x.exponent > 100 ? log<Extended>(x) : log1p<double>(x.rounded());
}

/// It stops growing at exp(50,000), which no product of a few doubles brings back into their range.
template <>
STABLELIK_INLINE Extended exp<Extended>(const Extended& x) noexcept {
  const double bounded = min(x.rounded(), 5e4);
  if (!(bounded > -5e4)) return is_nan(bounded) ? bounded : 0.0;
  const int k = static_cast<int>(bounded * inverse_log_two);
  return {exp<double>(mul_add(k, -log_two_low, mul_add(k, -log_two_high, bounded))), k};
}

/// What stands in for an infinite distance, where a formula needs a finite one.
template <class V>
STABLELIK_INLINE V farthest() noexcept {
  return 0x1p1000;
}
template <>
STABLELIK_INLINE Extended farthest<Extended>() noexcept {
  return {1.0, 10'000};
}

}  // namespace stablelik::STABLELIK_TARGET
