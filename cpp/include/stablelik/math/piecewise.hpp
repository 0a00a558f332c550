// Functions as tables of short polynomials, which cpp/tools/tables.py writes to math/tables.
//
// A table has a row for each point of a grid: a polynomial in the distance from that point, which
// holds up to halfway to the next. The distance is exact, and the constant term is far the largest,
// so the error is little more than its rounding and that of the last sum.
#pragma once

#include "stablelik/math/steps.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Adding this to a number rounds it to a grid with `steps` points in a unit, a power of two, and
/// leaves the number of its row in the low bits, where the point `start` has the row `first_row`.
constexpr STABLELIK_DEVICE double grid_shift(double steps, double start = 0,
                                             double first_row = 0) noexcept {
  return (0x1.8p52 + first_row) / steps - start;
}

/// Each lane's row, and its distance from that row's point. Every lane must lie within the table.
template <class V>
class TablePlace {
 public:
  /// `shift` is a grid_shift.
  STABLELIK_INLINE void on_even_grid(const V& x, const V& shift) noexcept {
    const V shifted = x + shift;
    rows_.choose(to_bits(shifted));
    distance_ = x - (shifted - shift);
  }

  /// For 2^Bits points in each binade, starting at the power of two `low`.
  template <int Bits>
  STABLELIK_INLINE void on_binade_grid(const V& x, double low) noexcept {
    constexpr int dropped = 52 - Bits;
    const auto point = (to_bits(x) + (std::uint64_t{1} << (dropped - 1))) >> dropped;
    rows_.choose(point - (to_bits(low) >> dropped));
    distance_ = x - from_bits(point << dropped);
  }

  STABLELIK_INLINE V value_in(const double* rows) const noexcept {
    return rows_.polynomial(rows, distance_);
  }

 private:
  RowChoice<V> rows_;
  V distance_;
};

}  // namespace stablelik::STABLELIK_TARGET
