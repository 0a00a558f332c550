// The lane primitives for one double. simd/pack.hpp has the same ones for vector registers, and
// every formula is a template over the two.
//
// A formula may branch on any() or all() only to skip work whose result no lane keeps, so that a
// lane's result depends on its own arguments alone.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "stablelik/platform.hpp"

namespace stablelik::STABLELIK_TARGET {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double largest = std::numeric_limits<double>::max();
inline constexpr double smallest_normal = std::numeric_limits<double>::min();

template <class V>
struct LaneTypes {
  using Value = V;
  using Mask = decltype(V() < V());
};
/// V, but never deduced: a public function then takes ints and floats as doubles.
template <class V>
using Lane = typename LaneTypes<V>::Value;
/// What a comparison gives. Combine masks with &&, || and !.
template <class V>
using Mask = typename LaneTypes<V>::Mask;

STABLELIK_INLINE bool any(bool mask) noexcept { return mask; }
STABLELIK_INLINE bool all(bool mask) noexcept { return mask; }
STABLELIK_INLINE double select(bool mask, double yes, double no) noexcept {
  return mask ? yes : no;
}
/// min and max pass on a NaN in their first argument; the second should not be one.
STABLELIK_INLINE double min(double x, double limit) noexcept { return limit < x ? limit : x; }
STABLELIK_INLINE double max(double x, double limit) noexcept { return limit > x ? limit : x; }
STABLELIK_INLINE double abs(double x) noexcept { return ::fabs(x); }
STABLELIK_INLINE double sqrt(double x) noexcept { return ::sqrt(x); }

/// a * b + c, fused where the hardware can. See simd/exact.hpp where it must be.
STABLELIK_INLINE double mul_add(double a, double b, double c) noexcept {
  return STABLELIK_HAS_FMA ? ::fma(a, b, c) : a * b + c;
}
/// a * b - c
STABLELIK_INLINE double mul_sub(double a, double b, double c) noexcept { return mul_add(a, b, -c); }
/// c - a * b
STABLELIK_INLINE double neg_mul_add(double a, double b, double c) noexcept {
  return mul_add(-a, b, c);
}

STABLELIK_INLINE std::uint64_t to_bits(double x) noexcept {
  std::uint64_t bits = 0;
  ::memcpy(&bits, &x, sizeof bits);
  return bits;
}
STABLELIK_INLINE double from_bits(std::uint64_t bits) noexcept {
  double x = 0;
  ::memcpy(&x, &bits, sizeof x);
  return x;
}

/// For one test of all lanes: a pack's registers combined into one. `least` and `greatest` may drop
/// a NaN, and `folded_sum` keeps it.
STABLELIK_INLINE double least(double x) noexcept { return x; }
STABLELIK_INLINE double greatest(double x) noexcept { return x; }
STABLELIK_INLINE double folded_sum(double x) noexcept { return x; }
/// It is 0 only if all are.
STABLELIK_INLINE double folded_bits(double x) noexcept { return x; }

/// table[index], for a whole index >= 0. The table has at least `length` entries.
STABLELIK_INLINE double gather(const double* table, double index, double /*length*/) noexcept {
  return table[static_cast<std::ptrdiff_t>(index)];
}

template <class V>
struct Pair {
  V first;
  V second;
};

/// Sixteen pairs of numbers.
struct alignas(64) PairTable {
  double columns[2 * 16];
  /// The same in the units that AVX2 permutes: of each column, the low halves and then the high.
  std::uint32_t halves[4 * 16];
};

/// The pair that the lowest four bits of `position` choose.
STABLELIK_INLINE Pair<double> look_up(const PairTable& table, std::uint64_t position) noexcept {
  return {table.columns[position & 15], table.columns[16 + (position & 15)]};
}

/// A row of a table of polynomials has this many coefficients, which fill one cache line.
inline constexpr int row_length = 8;

/// c[0] + c[1] x + ... The terms fall quickly, so only the last two steps need Horner's order.
template <class V>
STABLELIK_INLINE V row_polynomial(const V* c, const V& x) noexcept {
  const V square = x * x;
  const V upper = mul_add(mul_add(c[7], x, c[6]), square, mul_add(c[5], x, c[4]));
  return mul_add(mul_add(mul_add(upper, square, mul_add(c[3], x, c[2])), x, c[1]), x, c[0]);
}

/// Each lane's row in a table of polynomials.
template <class V>
class RowChoice;

template <>
class RowChoice<double> {
 public:
  /// The lowest 29 bits of `number` count.
  STABLELIK_INLINE void choose(std::uint64_t number) noexcept {
    offset_ = static_cast<std::uint32_t>(number * row_length);
  }
  STABLELIK_INLINE double polynomial(const double* rows, double x) const noexcept {
    return row_polynomial(rows + offset_, x);
  }

 private:
  std::uint32_t offset_;
};

// The rest is written once, on the primitives above.

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
inline constexpr std::uint64_t exponent_bits = std::uint64_t{0x7ff} << 52;

template <class V>
STABLELIK_INLINE Mask<V> is_nan(V x) noexcept {
  return x != x;  // NOLINT(misc-redundant-expression)
}
template <class V>
STABLELIK_INLINE Mask<V> is_finite(V x) noexcept {
  return abs(x) < infinity;
}
/// A call that is not inlined takes the addresses of its arguments and of its result. Passing them
/// through this lets the originals stay in registers.
template <class T>
STABLELIK_INLINE T copy_of(const T& x) noexcept {
  return x;
}
/// For 0 <= x <= 2^52; false for NaN.
template <class V>
STABLELIK_INLINE Mask<V> is_small_whole(V x) noexcept {
  return (x + 0x1p52) - 0x1p52 == x;
}
/// For any x >= 0; false for NaN.
template <class V>
STABLELIK_INLINE Mask<V> is_whole(V x) noexcept {
  return is_small_whole(x) || x >= 0x1p52;
}
/// x, negated where `sign` has its sign bit set.
template <class V>
STABLELIK_INLINE V flip_sign(V x, V sign) noexcept {
  return from_bits(to_bits(x) ^ (to_bits(sign) & sign_bit));
}
/// a * b, but 0 where a is 0, even if b is infinite: the limit where a decays faster than b grows.
template <class V>
STABLELIK_INLINE V absorbing_product(V a, V b) noexcept {
  return select(a == 0.0, 0.0, a * b);
}

}  // namespace stablelik::STABLELIK_TARGET
