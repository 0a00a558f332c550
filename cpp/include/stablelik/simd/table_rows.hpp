// Reading a table's row for each lane. The rows are loaded whole and transposed in registers, which
// beats the gather instruction on AMD, and on Intel with its microcode mitigation.
#pragma once

#include "stablelik/simd/register.hpp"

STABLELIK_BEGIN_INTRINSICS
namespace stablelik::STABLELIK_TARGET {

/// Where each lane's row starts in a table.
struct RowOffsets {
  std::size_t of[Register::size];
};

/// The lowest 32 bits of each lane, on their way to general registers.
class StoredOffsets {
 public:
  STABLELIK_INLINE void store(const BitRegister& offsets) noexcept {
    xsimd::bitwise_cast<std::uint32_t>(offsets).store_unaligned(halves_);
  }
  STABLELIK_INLINE RowOffsets read() const noexcept {
    return read(halves_, std::make_index_sequence<Register::size>());
  }

 private:
  /// Volatile makes these plain loads, which beat extracting the lanes from a register.
  template <std::size_t... Lanes>
  static STABLELIK_INLINE RowOffsets read(const volatile std::uint32_t* halves,
                                          std::index_sequence<Lanes...>) noexcept {
    return {{halves[2 * Lanes]...}};
  }

  alignas(sizeof(Register)) std::uint32_t halves_[2 * Register::size];
};

template <std::size_t... Lanes>
STABLELIK_INLINE Register load_column(const double* rows, const RowOffsets& at,
                                      std::index_sequence<Lanes...>) noexcept {
  return Register(rows[at.of[Lanes]]...);
}
STABLELIK_INLINE Register load_column(const double* rows, const RowOffsets& at) noexcept {
  return load_column(rows, at, std::make_index_sequence<Register::size>());
}

#if STABLELIK_HAS_AVX512

STABLELIK_INLINE Pair<Register> load_two_columns(const double* rows,
                                                 const RowOffsets& at) noexcept {
  const auto four_rows = [&](int first) STABLELIK_INLINE_LAMBDA {
    const __m256d low = _mm256_loadu2_m128d(rows + at.of[first + 2], rows + at.of[first]);
    const __m256d high = _mm256_loadu2_m128d(rows + at.of[first + 6], rows + at.of[first + 4]);
    return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
  };
  const __m512d even = four_rows(0), odd = four_rows(1);
  return {_mm512_unpacklo_pd(even, odd), _mm512_unpackhi_pd(even, odd)};
}

STABLELIK_INLINE void load_four_columns(const double* rows, const RowOffsets& at, Register& a,
                                        Register& b, Register& c, Register& d) noexcept {
  const auto two_rows = [&](int low, int high) STABLELIK_INLINE_LAMBDA {
    return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(rows + at.of[low])),
                              _mm256_loadu_pd(rows + at.of[high]), 1);
  };
  const __m512d r02 = two_rows(0, 2), r13 = two_rows(1, 3);
  const __m512d r46 = two_rows(4, 6), r57 = two_rows(5, 7);
  const __m512d ac_low = _mm512_unpacklo_pd(r02, r13), bd_low = _mm512_unpackhi_pd(r02, r13);
  const __m512d ac_high = _mm512_unpacklo_pd(r46, r57), bd_high = _mm512_unpackhi_pd(r46, r57);
  a = _mm512_shuffle_f64x2(ac_low, ac_high, 0x88);
  b = _mm512_shuffle_f64x2(bd_low, bd_high, 0x88);
  c = _mm512_shuffle_f64x2(ac_low, ac_high, 0xdd);
  d = _mm512_shuffle_f64x2(bd_low, bd_high, 0xdd);
}

#else

#if STABLELIK_HAS_AVX2
STABLELIK_INLINE Pair<Register> load_two_columns(const double* rows,
                                                 const RowOffsets& at) noexcept {
  const __m256d even = _mm256_loadu2_m128d(rows + at.of[2], rows + at.of[0]);
  const __m256d odd = _mm256_loadu2_m128d(rows + at.of[3], rows + at.of[1]);
  return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
}
#else
STABLELIK_INLINE Pair<Register> load_two_columns(const double* rows,
                                                 const RowOffsets& at) noexcept {
  return {load_column(rows, at), load_column(rows + 1, at)};
}
#endif

STABLELIK_INLINE void load_four_columns(const double* rows, const RowOffsets& at, Register& a,
                                        Register& b, Register& c, Register& d) noexcept {
  const Pair<Register> ab = load_two_columns(rows, at), cd = load_two_columns(rows + 2, at);
  a = ab.first, b = ab.second, c = cd.first, d = cd.second;
}

#endif

}  // namespace stablelik::STABLELIK_TARGET
STABLELIK_END_INTRINSICS
