// The target's vector register, and the ways of moving numbers between its lanes.
#pragma once

#include <utility>

#include "stablelik/simd/lane.hpp"
#include "stablelik/simd/xsimd.hpp"

STABLELIK_BEGIN_INTRINSICS
namespace stablelik::STABLELIK_TARGET {

#if STABLELIK_HAS_AVX512
using Architecture = xsimd::avx512dq;
#elif STABLELIK_HAS_AVX2
using Architecture = xsimd::fma3<xsimd::avx2>;
#elif STABLELIK_HAS_NEON
using Architecture = xsimd::neon64;
#else
using Architecture = xsimd::default_arch;
#endif
using Register = xsimd::batch<double, Architecture>;
using BitRegister = xsimd::batch<std::uint64_t, Architecture>;
using MaskRegister = xsimd::batch_bool<double, Architecture>;

/// Separate loads beat the gather instruction on AMD, and on Intel with its microcode mitigation.
/// Volatile makes the positions plain loads too, which beat extracting them from a register.
template <std::size_t... Lanes>
STABLELIK_INLINE Register load_each(const double* table, const volatile std::uint64_t* positions,
                                    std::index_sequence<Lanes...>) noexcept {
  return Register(table[positions[Lanes]]...);
}

#if STABLELIK_HAS_AVX512
/// The start of a table, held in two registers.
class TableHead {
 public:
  static constexpr double capacity = 16;

  STABLELIK_INLINE explicit TableHead(const double* table) noexcept
      : low_(Register::load_unaligned(table)), high_(Register::load_unaligned(table + 8)) {}
  /// Reads `length` <= capacity entries.
  STABLELIK_INLINE TableHead(const double* table, int length) noexcept {
    const unsigned wanted = (1U << length) - 1;
    low_ = _mm512_maskz_loadu_pd(static_cast<__mmask8>(wanted), table);
    high_ = _mm512_maskz_loadu_pd(static_cast<__mmask8>(wanted >> 8), table + (length > 8 ? 8 : 0));
  }
  /// Only the lowest bits of a position count.
  STABLELIK_INLINE Register operator[](const BitRegister& positions) const noexcept {
    return _mm512_permutex2var_pd(low_, positions, high_);
  }

 private:
  Register low_, high_;
};
#elif STABLELIK_HAS_AVX2
/// The positions of two registers' lanes in a column of 16 entries. Only the lowest four bits
/// count.
class HalfPositions {
 public:
  STABLELIK_INLINE HalfPositions(const BitRegister& first, const BitRegister& second) noexcept
      : both_(_mm256_castps_si256(
            _mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0x88))) {}

  /// Those of one of the registers, from the entries' low halves and then their high ones.
  template <std::size_t Which>
  STABLELIK_INLINE Register entries(const std::uint32_t* halves) const noexcept {
    const __m256 low = chosen(halves), high = chosen(halves + 16);
    return _mm256_castps_pd(Which == 0 ? _mm256_unpacklo_ps(low, high)
                                       : _mm256_unpackhi_ps(low, high));
  }

 private:
  STABLELIK_INLINE __m256 chosen(const std::uint32_t* sixteen) const noexcept {
    const auto among = [&](const std::uint32_t* eight) STABLELIK_INLINE_LAMBDA {
      const auto words = xsimd::batch<std::uint32_t, Architecture>::load_unaligned(eight);
      return _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(words, both_));
    };
    return _mm256_blendv_ps(among(sixteen), among(sixteen + 8),
                            _mm256_castsi256_ps(_mm256_slli_epi32(both_, 28)));
  }

  __m256i both_;
};
#endif

/// The lanes of a register whose bits are set, moved to and from consecutive places in memory.
/// Either way a whole register's room is touched there.
class ChosenLanes {
 public:
  STABLELIK_INLINE explicit ChosenLanes(unsigned bits) noexcept : bits_(bits) {}

#if STABLELIK_HAS_AVX512
  STABLELIK_INLINE std::size_t count() const noexcept {
    return static_cast<std::size_t>(count_set_bits(bits_));
  }
  STABLELIK_INLINE void collect(const Register& all, double* packed) const noexcept {
    _mm512_storeu_pd(packed, _mm512_mask_compress_pd(all, static_cast<__mmask8>(bits_), all));
  }
  STABLELIK_INLINE Register restore(const double* packed, const Register& others) const noexcept {
    return _mm512_mask_expand_pd(others, static_cast<__mmask8>(bits_), _mm512_loadu_pd(packed));
  }
#else
  STABLELIK_INLINE std::size_t count() const noexcept { return moves.count[bits_]; }
  STABLELIK_INLINE void collect(const Register& all, double* packed) const noexcept {
    permuted(all, moves.sources[bits_]).store_unaligned(packed);
  }
  STABLELIK_INLINE Register restore(const double* packed, const Register& others) const noexcept {
    const MaskRegister chosen = Register::load_unaligned(moves.chosen[bits_]) > 0.0;
    return xsimd::select(chosen, permuted(Register::load_unaligned(packed), moves.ranks[bits_]),
                         others);
  }
#endif

 private:
#if !STABLELIK_HAS_AVX512
  static constexpr std::size_t size = Register::size, choices = 1 << size;

  /// For each choice of lanes. A position is that of half a lane, the unit in which AVX2 permutes.
  struct Moves {
    std::uint32_t sources[choices][2 * size], ranks[choices][2 * size];
    double chosen[choices][size];
    std::size_t count[choices];
  };
  static constexpr Moves moves = [] {
    Moves all{};
    for (std::size_t bits = 0; bits < choices; ++bits) {
      for (std::uint32_t lane = 0, rank = 0; lane < size; ++lane) {
        if ((bits >> lane & 1) == 0) continue;
        for (std::uint32_t half = 0; half < 2; ++half) {
          all.sources[bits][2 * rank + half] = 2 * lane + half;
          all.ranks[bits][2 * lane + half] = 2 * rank + half;
        }
        all.chosen[bits][lane] = 1;
        all.count[bits] = ++rank;
      }
    }
    return all;
  }();

  static STABLELIK_INLINE Register permuted(const Register& all,
                                            const std::uint32_t* halves) noexcept {
#if STABLELIK_HAS_AVX2
    const auto order = xsimd::batch<std::uint32_t, Architecture>::load_unaligned(halves);
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(all), order));
#else
    double lanes[size], moved[size];
    all.store_unaligned(lanes);
    for (std::size_t i = 0; i < size; ++i) moved[i] = lanes[halves[2 * i] / 2];
    return Register::load_unaligned(moved);
#endif
  }
#endif

  unsigned bits_;
};

}  // namespace stablelik::STABLELIK_TARGET
STABLELIK_END_INTRINSICS
