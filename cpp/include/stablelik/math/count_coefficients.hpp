// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.
#pragma once

#include "stablelik/math/polynomial.hpp"

// clang-format off
namespace stablelik::STABLELIK_TARGET {

inline constexpr double sqrt_two = 0x1.6a09e667f3bcdp+0;

/// 2 (atanh(t) - t) / t^3 in x = t^2 <= 1/4.
/// Relative error that it leaves: 2.5e-17.
template <class V>
STABLELIK_INLINE V atanh_remainder(const V& x) noexcept {
  return polynomial(x,
      0x1.555555555556ep-1, 0x1.9999999993e69p-2, 0x1.24924927b506ap-2, 0x1.c71c702bcd232p-3,
      0x1.745d529107012p-3, 0x1.3b0e5fcd03800p-3, 0x1.11618878b4db3p-3, 0x1.db69c5cf9c6dep-4,
      0x1.dcfe01f4ccf4fp-4, 0x1.4fdcda5a352afp-5, 0x1.0bb6de6491801p-2, -0x1.109739c48eeb5p-2,
      0x1.b35f7a8def5c9p-2);
}

/// The r in x! = sqrt(2 pi (x + r)) (x / e)^x, for x >= 1.
/// Relative error that it leaves: 5.7e-17.
template <class V>
STABLELIK_INLINE Fraction<V> stirling_shift(const V& x) noexcept {
  return rational(x,
      0x1.0000000000000p+0, 0x1.5486e35ba9cccp-3, 0x1.e4fd66ac95d66p+3, 0x1.6856b28d2b049p+1,
      0x1.d85e6bd171d48p+5, 0x1.59d6d20bb194ap+3, 0x1.cae74796a2869p+6, 0x1.470abcf6446d0p+4,
      0x1.f7d3748f70ecfp+6, 0x1.6057ac116f3edp+4, 0x1.5829239b3c091p+6, 0x1.d895b4b390315p+3,
      0x1.0b18cf40a028dp+5, 0x1.6ab7ff035be0fp+2, 0x1.da7200b2d5f54p+2, 0x1.3c4c0077390e3p+0);
}

}  // namespace stablelik::STABLELIK_TARGET
// clang-format on
