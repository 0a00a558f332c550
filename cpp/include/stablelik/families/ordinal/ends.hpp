// An ordinal record's cell: P(Y >= j) = F(intercepts[j - 1] + eta + effect_j).
#pragma once

#include "stablelik/families/record.hpp"
#include "stablelik/links/cell.hpp"
#include "stablelik/simd/exact.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class V>
struct CellEnds {
  V lower, upper, width;
};

/// The ends of the cell of the levels `level` to `highest`.
///
/// Inputs: level, highest, eta; the position in `table` of the record's intercepts, or -1 if they
/// are not finite and descending; how many they are; and, `WithEffects`, the effects at the lower
/// and upper ends.
template <bool WithEffects>
struct OrdinalEnds {
  static constexpr int inputs = WithEffects ? 7 : 5;

  /// Checks the record too, and reads the table only where it is valid.
  template <class V, class Require>
  static STABLELIK_INLINE CellEnds<V> find(const V* in, const double* table,
                                           Require& require) noexcept {
    const V &level = in[0], &highest = in[1], &eta = in[2], &first = in[3], &count = in[4];
    const Mask<V> level_valid = level >= 0.0 && level <= count && is_small_whole(level);
    const Mask<V> highest_valid = highest >= level && highest <= count && is_small_whole(highest);
    require.data(level_valid, 0, "must be a whole number from 0 to the number of intercepts");
    require.data(highest_valid, 1,
                 "must be a whole number from the record's level to the number of intercepts");
    require.parameter(first >= 0.0, 3, "must be finite and descending");
    require.parameter(is_finite(eta), 2, "must be finite");

    const Mask<V> valid = level_valid && highest_valid && first >= 0.0;
    const Mask<V> has_upper = valid && level > 0.0, has_lower = valid && highest < count;
    const V above = gather(table, select(has_upper, first + level - 1.0, 0.0), count);
    const V below = gather(table, select(has_lower, first + highest, 0.0), count);
    CellEnds<V> ends{below + eta, above + eta, above - below};
    if constexpr (WithEffects) {
      const V &effect_lower = in[5], &effect_upper = in[6];
      require.parameter(is_finite(effect_lower) || !(has_lower || is_nan(effect_lower)), 5,
                        "must be finite");
      require.parameter(is_finite(effect_upper) || !(has_upper || is_nan(effect_upper)), 6,
                        "must be finite");
      ends = with_effects(below, above, eta, effect_lower, effect_upper);
      const Mask<V> lost_lower = has_lower && !is_finite(ends.lower),
                    lost_upper = has_upper && !is_finite(ends.upper),
                    lost_width = has_lower && has_upper && !is_finite(ends.width);
      if (any(lost_lower || lost_upper || lost_width)) {
        // No partial sum of quarters overflows.
        const CellEnds<V> quarter = with_effects<V>(below * 0.25, above * 0.25, eta * 0.25,
                                                    effect_lower * 0.25, effect_upper * 0.25);
        ends = {select(lost_lower, quarter.lower * 4.0, ends.lower),
                select(lost_upper, quarter.upper * 4.0, ends.upper),
                select(lost_width, quarter.width * 4.0, ends.width)};
      }
      require.parameter(ends.width >= 0.0 || !(has_lower && has_upper), 6,
                        "gives a negative width: effect_lower exceeds it by more than the gap "
                        "between the record's intercepts");
    }
    return {select(has_lower, ends.lower, -infinity), select(has_upper, ends.upper, infinity),
            select(has_lower && has_upper, ends.width, infinity)};
  }

 private:
  template <class V>
  static STABLELIK_INLINE CellEnds<V> with_effects(const V& below, const V& above, const V& eta,
                                                   const V& effect_lower,
                                                   const V& effect_upper) noexcept {
    const Exact<V> intercepts = exact_sum<V>(above, -below);
    const Exact<V> effects = exact_sum<V>(effect_upper, -effect_lower);
    return {sum_of_three(below, eta, effect_lower), sum_of_three(above, eta, effect_upper),
            (intercepts.rounded + effects.rounded) + (intercepts.error + effects.error)};
  }

  template <class V>
  static STABLELIK_INLINE V sum_of_three(const V& a, const V& b, const V& c) noexcept {
    const Exact<V> partial = exact_sum(a, b);
    return (partial.rounded + c) + partial.error;
  }
};

}  // namespace stablelik::STABLELIK_TARGET
