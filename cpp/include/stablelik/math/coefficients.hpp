// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.
#pragma once

#include "stablelik/math/polynomial.hpp"

// clang-format off
namespace stablelik::STABLELIK_TARGET {

inline constexpr double pi = 0x1.921fb54442d18p+1;
inline constexpr double inverse_pi = 0x1.45f306dc9c883p-2;
inline constexpr double log_pi = 0x1.250d048e7a1bdp+0;
inline constexpr double inverse_sqrt_pi = 0x1.20dd750429b6dp-1;
inline constexpr double sqrt_half = 0x1.6a09e667f3bcdp-1;
inline constexpr double sqrt_two_pi = 0x1.40d931ff62706p+1;
inline constexpr double inverse_sqrt_two_pi = 0x1.9884533d43651p-2;
inline constexpr double log_sqrt_two_pi = 0x1.d67f1c864beb5p-1;
inline constexpr double log_two = 0x1.62e42fefa39efp-1;
inline constexpr double inverse_log_two = 0x1.71547652b82fep+0;
inline constexpr double tan_eighth_pi = 0x1.a827999fcef32p-2;
inline constexpr double log_two_high = 0x1.62e42fefa0000p-1;
inline constexpr double log_two_low = 0x1.cf79abc9e3b3ap-40;
inline constexpr double log_sqrt_two_pi_high = 0x1.d67f1c8640000p-1;
inline constexpr double log_sqrt_two_pi_low = 0x1.7d694d252f240p-38;

/// (exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2.
/// Relative error that it leaves: 1.9e-17.
template <class V>
STABLELIK_INLINE V exp_remainder(const V& x) noexcept {
  return polynomial(x,
      0x1.0000000000005p-1, 0x1.555555555553fp-3, 0x1.5555555552109p-5, 0x1.11111111177e4p-7,
      0x1.6c16c17f30f9bp-10, 0x1.a01a017d8626ep-13, 0x1.a019a698be4d9p-16, 0x1.71de747acd380p-19,
      0x1.28a29a854dfc5p-22, 0x1.ae8b7a479c084p-26);
}

/// (2 atanh(s / 2) - s) / s^3 in x = s^2 <= 0.161.
/// Relative error that it leaves: 1.6e-17.
template <class V>
STABLELIK_INLINE V log_remainder(const V& x) noexcept {
  return polynomial(x,
      0x1.555555555578fp-4, 0x1.99999998ea1c1p-7, 0x1.249249b6c4872p-9, 0x1.c71bfe72fd687p-12,
      0x1.74755ac6da92ep-14, 0x1.38497d9df1be0p-16, 0x1.3b06a2129dddfp-18);
}

/// (atan(t) - t) / t^3 in x = t^2 <= tan(pi / 8)^2.
/// Relative error that it leaves: 1.3e-18.
template <class V>
STABLELIK_INLINE V atan_remainder(const V& x) noexcept {
  return polynomial(x,
      -0x1.555555555553dp-2, 0x1.99999999958afp-3, -0x1.24924922afdb3p-3, 0x1.c71c70e730c3dp-4,
      -0x1.745cf8ff6c90cp-4, 0x1.3b111ba2e7c96p-4, -0x1.10ebd5810ddb0p-4, 0x1.df10f6fca380ep-5,
      -0x1.9cda4045d442dp-5, 0x1.37e896ae90499p-5, -0x1.259361544c3bdp-6);
}

/// (y coth(y) - 1) / y^2 in x = y^2, -0.617 to 0.25.
/// Relative error that it leaves: 7.3e-17.
template <class V>
STABLELIK_INLINE V coth_remainder(const V& x) noexcept {
  return polynomial(x,
      0x1.5555555555555p-2, -0x1.6c16c16c16bc1p-6, 0x1.1566abc012fa8p-9, -0x1.bbd779344f932p-13,
      0x1.66a8f29332802p-16, -0x1.2280580addd63p-19, 0x1.d6dd2cad744e0p-23, -0x1.7da852a18759cp-26,
      0x1.318e5d8e2b9e9p-29, -0x1.2f32c4158f042p-32);
}

/// K(x) = phi(x) / Phi(-x) - x for x >= 0.
/// Relative error that it leaves: 8.4e-18.
template <class V>
STABLELIK_INLINE Fraction<V> hazard_excess(const V& x) noexcept {
  return rational(x,
      0x1.c000000000025p+0, 0x1.6573c8d59afa4p+0, 0x1.a4c54c99d5eb8p+1, 0x1.fca896a25ed69p+0,
      0x1.8652516b623ecp+1, 0x1.6de60c88c54bfp+0, 0x1.d24de53a81e93p+0, 0x1.571a10f8a9d56p-1,
      0x1.8bed464a7a3c1p-1, 0x1.cb5f086f01aeep-3, 0x1.f41b22d61cfcdp-3, 0x1.c82522dc31a8cp-5,
      0x1.df17365deae7dp-5, 0x1.536ff21f54392p-7, 0x1.5c8cefe744fcdp-7, 0x1.761dcf479e755p-10,
      0x1.7ac634592cbafp-10, 0x1.2565bac820b10p-13, 0x1.2694669b209e5p-13, 0x1.2a1944618eb17p-17,
      0x1.2a1944618eb3dp-17, 0x1.2eabd3003cc77p-22, 0x1.2eabd3003cc77p-22);
}

/// 1 / (sqrt(pi) erfcx(x)) - x for x >= 0.
/// Relative error that it leaves: 1.3e-17.
template <class V>
STABLELIK_INLINE Fraction<V> erfcx_excess(const V& x) noexcept {
  return rational(x,
      0x1.c000000000095p+0, 0x1.f9838cc7490a7p-1, 0x1.10941f405169dp+2, 0x1.c459853ff735ap+0,
      0x1.47a448a297749p+2, 0x1.9c45cff0b1d9ap+0, 0x1.f841c3e3fe9c7p+1, 0x1.e76724a8a7781p-1,
      0x1.10ea89e6c13bfp+1, 0x1.9645ce0058575p-2, 0x1.b0a1fb6398307p-1, 0x1.ebdcceaf3a970p-4,
      0x1.fc4ed98d1180cp-3, 0x1.af844904550ebp-6, 0x1.b6050da33e03bp-5, 0x1.0904a3fbb4c37p-8,
      0x1.0a4750fcbfcbap-7, 0x1.a0312e3e32868p-12, 0x1.a0312e3ddc2c5p-11, 0x1.42acff09526cbp-16,
      0x1.42acff0958208p-15);
}

/// (ndtri(1/2 + q) / q - sqrt(2 pi)) / q^2 in x = 3/16 - q^2 >= 0.
/// Relative error that it leaves: 2.3e-17.
template <class V>
STABLELIK_INLINE Fraction<V> central_quantile(const V& x) noexcept {
  return rational(x,
      0x1.0000000000000p+0, 0x1.45b8fbfb7455dp+2, 0x1.894e403066903p+5, 0x1.b1fe29a7057bep+7,
      0x1.d613b6e24e780p+9, 0x1.b0f8e9c86bdfep+11, 0x1.14e65dfdbd372p+13, 0x1.925ec37238af4p+14,
      0x1.50b8f27a12c7dp+15, 0x1.610585db3d027p+16, 0x1.94db14f00cb31p+16, 0x1.05d21b7aa9ae9p+17,
      0x1.a2652ac180520p+16, 0x1.d97456a60150dp+15, 0x1.02f15c04b312fp+15, 0x1.f8121c61811f2p+9);
}

/// t + ndtri_exp(-t^2 / 2) in x = t - 2, for 2.3 <= t <= 39.
/// Relative error that it leaves: 2.5e-17.
template <class V>
STABLELIK_INLINE Fraction<V> tail_quantile(const V& x) noexcept {
  return rational(x,
      0x1.0000000000000p+0, 0x1.cc059e87638afp-1, 0x1.b05af57ad77a8p+0, 0x1.45dce8011a1ffp+0,
      0x1.2cc263a6ff35fp+0, 0x1.7224c9f1ad592p-1, 0x1.c30ec3d8617b8p-2, 0x1.b940358e01db3p-3,
      0x1.8fdb8d22b085fp-4, 0x1.2cee8d72c26aep-5, 0x1.ac5db13791c9dp-7, 0x1.d4097157d6eb1p-9,
      0x1.0cbc5cb236575p-10, 0x1.84e399fa90b3cp-13, 0x1.6e49800b509a9p-15, 0x1.359c5c880f75cp-18,
      0x1.e283a6ecf3c83p-21, 0x1.8cfe3c5052e0fp-25, 0x1.fc72ad5f34dcfp-28, 0x1.1d801d7469704p-33,
      0x1.1d97a60b3104dp-36, 0x1.01a359f416ed9p-46);
}

}  // namespace stablelik::STABLELIK_TARGET
// clang-format on
