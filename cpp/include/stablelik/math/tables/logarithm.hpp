// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.
#pragma once

#include "stablelik/simd/lane.hpp"

// clang-format off
namespace stablelik::STABLELIK_TARGET {

/// For a c near a = 1 + j / 16: 1 / c with a's bits added, and log(c / 2^(j / 16)).
STABLELIK_INLINE const PairTable& log_pairs() noexcept {
  static constexpr PairTable table{{
    0x1.0000000000000p+1023, 0x0.0p+0, 0x1.f1e235e6795b4p+1022, 0x1.1b728f87c0000p-6,
    0x1.e71c56e6ee85cp+1022, 0x1.fe34e352c0000p-6, 0x1.df28b1a67481cp+1022, 0x1.571a5d00c0000p-5,
    0x1.d9998f9adc864p+1022, 0x1.986dfa0ee0000p-5, 0x1.d618371db4a28p+1022, 0x1.c53ce0b800000p-5,
    0x1.d45d5cb189178p+1022, 0x1.df66ca2f20000p-5, 0x1.d42c1b2ec5650p+1022, 0x1.e8b83a9e20000p-5,
    0x1.d554f416e526cp+1022, 0x1.e27994be80000p-5, 0x1.d7ada8d01b25cp+1022, 0x1.ce00b80fa0000p-5,
    0x1.db134fbd7dd2cp+1022, 0x1.ac67b73de0000p-5, 0x1.df67bd37e78d4p+1022, 0x1.7eb3dff740000p-5,
    0x1.e491f201d0064p+1022, 0x1.45b6a70340000p-5, 0x1.ea7bfe8916af4p+1022, 0x1.0234ee9e60000p-5,
    0x1.f11151ab28b54p+1022, 0x1.6a1b6e3b40000p-6, 0x1.f84293299a98cp+1022, 0x1.7afa152d80000p-7}, {
    0x1.0000000000000p+1023, 0x1.f1e235e6795b4p+1022, 0x1.e71c56e6ee85cp+1022,
    0x1.df28b1a67481cp+1022, 0x1.d9998f9adc864p+1022, 0x1.d618371db4a28p+1022,
    0x1.d45d5cb189178p+1022, 0x1.d42c1b2ec5650p+1022, 0x1.d554f416e526cp+1022,
    0x1.d7ada8d01b25cp+1022, 0x1.db134fbd7dd2cp+1022, 0x1.df67bd37e78d4p+1022,
    0x1.e491f201d0064p+1022, 0x1.ea7bfe8916af4p+1022, 0x1.f11151ab28b54p+1022,
    0x1.f84293299a98cp+1022, 0x0.0p+0, 0x1.1b728f87c0000p-6, 0x1.fe34e352c0000p-6,
    0x1.571a5d00c0000p-5, 0x1.986dfa0ee0000p-5, 0x1.c53ce0b800000p-5, 0x1.df66ca2f20000p-5,
    0x1.e8b83a9e20000p-5, 0x1.e27994be80000p-5, 0x1.ce00b80fa0000p-5, 0x1.ac67b73de0000p-5,
    0x1.7eb3dff740000p-5, 0x1.45b6a70340000p-5, 0x1.0234ee9e60000p-5, 0x1.6a1b6e3b40000p-6,
    0x1.7afa152d80000p-7}};
  return table;
}

}  // namespace stablelik::STABLELIK_TARGET
// clang-format on
