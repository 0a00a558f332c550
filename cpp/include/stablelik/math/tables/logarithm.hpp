// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.
#pragma once

#include "stablelik/simd/lane.hpp"

// clang-format off
namespace stablelik::STABLELIK_TARGET {

/// For a c near a = 1 + j / 16: 1 / c with a's bits added, and log(c / 2^(j / 16)).
STABLELIK_INLINE const PairTable& log_pairs() noexcept {
  static constexpr PairTable table{{
    0x1.0000000000000p+1023, 0x1.f1e235e6795b4p+1022, 0x1.e71c56e6ee85cp+1022,
    0x1.df28b1a67481cp+1022, 0x1.d9998f9adc864p+1022, 0x1.d618371db4a28p+1022,
    0x1.d45d5cb189178p+1022, 0x1.d42c1b2ec5650p+1022, 0x1.d554f416e526cp+1022,
    0x1.d7ada8d01b25cp+1022, 0x1.db134fbd7dd2cp+1022, 0x1.df67bd37e78d4p+1022,
    0x1.e491f201d0064p+1022, 0x1.ea7bfe8916af4p+1022, 0x1.f11151ab28b54p+1022,
    0x1.f84293299a98cp+1022, 0x0.0p+0, 0x1.1b728f87c0000p-6, 0x1.fe34e352c0000p-6,
    0x1.571a5d00c0000p-5, 0x1.986dfa0ee0000p-5, 0x1.c53ce0b800000p-5, 0x1.df66ca2f20000p-5,
    0x1.e8b83a9e20000p-5, 0x1.e27994be80000p-5, 0x1.ce00b80fa0000p-5, 0x1.ac67b73de0000p-5,
    0x1.7eb3dff740000p-5, 0x1.45b6a70340000p-5, 0x1.0234ee9e60000p-5, 0x1.6a1b6e3b40000p-6,
    0x1.7afa152d80000p-7}, {
    0x00000000, 0x5e6795b4, 0x6e6ee85c, 0x1a67481c, 0xf9adc864, 0x71db4a28, 0xcb189178, 0xb2ec5650,
    0x416e526c, 0x8d01b25c, 0xfbd7dd2c, 0xd37e78d4, 0x201d0064, 0xe8916af4, 0x1ab28b54, 0x3299a98c,
    0x7fe00000, 0x7fdf1e23, 0x7fde71c5, 0x7fddf28b, 0x7fdd9998, 0x7fdd6183, 0x7fdd45d5, 0x7fdd42c1,
    0x7fdd554f, 0x7fdd7ada, 0x7fddb134, 0x7fddf67b, 0x7fde491f, 0x7fdea7bf, 0x7fdf1115, 0x7fdf8429,
    0x00000000, 0xf87c0000, 0x352c0000, 0xd00c0000, 0xa0ee0000, 0x0b800000, 0xa2f20000, 0xa9e20000,
    0x4be80000, 0x80fa0000, 0x73de0000, 0xff740000, 0x70340000, 0xe9e60000, 0xe3b40000, 0x52d80000,
    0x00000000, 0x3f91b728, 0x3f9fe34e, 0x3fa571a5, 0x3fa986df, 0x3fac53ce, 0x3fadf66c, 0x3fae8b83,
    0x3fae2799, 0x3face00b, 0x3faac67b, 0x3fa7eb3d, 0x3fa45b6a, 0x3fa0234e, 0x3f96a1b6, 0x3f87afa1}};
  return table;
}

}  // namespace stablelik::STABLELIK_TARGET
// clang-format on
