// The lane primitives for a pack: several xsimd registers that take every step together, so that
// the processor has independent work while each waits on its own long chain of multiply-adds.
#pragma once

#include "stablelik/simd/register.hpp"
#include "stablelik/simd/table_rows.hpp"

STABLELIK_BEGIN_INTRINSICS
namespace stablelik::STABLELIK_TARGET {

// The operators are friends, not templates, so that either operand may be a plain number.
#define STABLELIK_EACH(Result, Operand, name, op)                                    \
  friend STABLELIK_INLINE Result name(const Operand& a, const Operand& b) noexcept { \
    return Result((a.part[I] op b.part[I])...);                                      \
  }

template <std::size_t, class T>
using Repeat = T;

template <std::size_t... I>
struct PackOf;

// The parts are mutable because GCC will not split an object that is wholly const into registers.
template <std::size_t... I>
struct MaskOf {
  mutable MaskRegister part[sizeof...(I)];

  MaskOf() = default;
  STABLELIK_INLINE explicit MaskOf(Repeat<I, MaskRegister>... parts) noexcept : part{parts...} {}
  STABLELIK_INLINE MaskOf(bool value) noexcept : part{Repeat<I, MaskRegister>(value)...} {}

  STABLELIK_EACH(MaskOf, MaskOf, operator&&, &)
  STABLELIK_EACH(MaskOf, MaskOf, operator||, |)
  friend STABLELIK_INLINE MaskOf operator!(const MaskOf& a) noexcept {
    return MaskOf(~a.part[I]...);
  }
  friend STABLELIK_INLINE bool any(const MaskOf& a) noexcept {
    return xsimd::any((a.part[I] | ...));
  }
  friend STABLELIK_INLINE bool all(const MaskOf& a) noexcept {
    return xsimd::all((a.part[I] & ...));
  }
  friend STABLELIK_INLINE PackOf<I...> select(const MaskOf& mask, const PackOf<I...>& yes,
                                              const PackOf<I...>& no) noexcept {
    return PackOf<I...>(xsimd::select(mask.part[I], yes.part[I], no.part[I])...);
  }
  /// Bit i is lane i.
  STABLELIK_INLINE std::uint64_t lanes() const noexcept {
    return ((part[I].mask() << (I * Register::size)) | ...);
  }
};

template <std::size_t... I>
struct BitsOf {
  mutable BitRegister part[sizeof...(I)];

  STABLELIK_INLINE explicit BitsOf(Repeat<I, BitRegister>... parts) noexcept : part{parts...} {}
  STABLELIK_INLINE BitsOf(std::uint64_t value) noexcept : part{Repeat<I, BitRegister>(value)...} {}

  STABLELIK_EACH(BitsOf, BitsOf, operator+, +)
  STABLELIK_EACH(BitsOf, BitsOf, operator-, -)
  STABLELIK_EACH(BitsOf, BitsOf, operator&, &)
  STABLELIK_EACH(BitsOf, BitsOf, operator|, |)
  STABLELIK_EACH(BitsOf, BitsOf, operator^, ^)
  friend STABLELIK_INLINE BitsOf operator<<(const BitsOf& a, int count) noexcept {
    return BitsOf((a.part[I] << count)...);
  }
  friend STABLELIK_INLINE BitsOf operator>>(const BitsOf& a, int count) noexcept {
    return BitsOf((a.part[I] >> count)...);
  }
  friend STABLELIK_INLINE PackOf<I...> from_bits(const BitsOf& a) noexcept {
    return PackOf<I...>(xsimd::bitwise_cast<double>(a.part[I])...);
  }

  friend STABLELIK_INLINE Pair<PackOf<I...>> look_up(const PairTable& table,
                                                     const BitsOf& position) noexcept {
#if STABLELIK_HAS_AVX512
    const TableHead first(table.columns), second(table.columns + 16);
    return {PackOf<I...>(first[position.part[I]]...), PackOf<I...>(second[position.part[I]]...)};
#elif STABLELIK_HAS_AVX2
    // Registers go in twos. The compiler merges the work that the two repeat.
    constexpr std::size_t last = sizeof...(I) - 1;
    const HalfPositions twos[] = {
        HalfPositions(position.part[I & ~1U], position.part[(I | 1) < last ? I | 1 : last])...};
    return {PackOf<I...>(twos[I].template entries<I & 1>(table.halves)...),
            PackOf<I...>(twos[I].template entries<I & 1>(table.halves + 32)...)};
#else
    StoredOffsets offsets[sizeof...(I)];
    (offsets[I].store((position & 15).part[I]), ...);
    const RowOffsets at[] = {offsets[I].read()...};
    return {PackOf<I...>(load_column(table.columns, at[I])...),
            PackOf<I...>(load_column(table.columns + 16, at[I])...)};
#endif
  }
};

template <std::size_t... I>
struct PackOf {
  static constexpr std::size_t size = sizeof...(I) * Register::size;
  mutable Register part[sizeof...(I)];

  PackOf() = default;
  STABLELIK_INLINE explicit PackOf(Repeat<I, Register>... parts) noexcept : part{parts...} {}
  STABLELIK_INLINE PackOf(double value) noexcept : part{Repeat<I, Register>(value)...} {}
  // Spelt out, or GCC copies a pack through memory in halves of a register, and reading a whole
  // register back then stalls.
  STABLELIK_INLINE PackOf(const PackOf& other) noexcept : part{other.part[I]...} {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies numbers.
  STABLELIK_INLINE PackOf& operator=(const PackOf& other) noexcept {
    ((part[I] = other.part[I]), ...);
    return *this;
  }

  static STABLELIK_INLINE PackOf load(const double* source) noexcept {
    return PackOf(Register::load_unaligned(source + I * Register::size)...);
  }
  STABLELIK_INLINE void store(double* target) const noexcept {
    (part[I].store_unaligned(target + I * Register::size), ...);
  }

  STABLELIK_EACH(PackOf, PackOf, operator+, +)
  STABLELIK_EACH(PackOf, PackOf, operator-, -)
  STABLELIK_EACH(PackOf, PackOf, operator*, *)
  STABLELIK_EACH(PackOf, PackOf, operator/, /)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator<, <)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator<=, <=)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator>, >)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator>=, >=)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator==, ==)
  STABLELIK_EACH(MaskOf<I...>, PackOf, operator!=, !=)
  friend STABLELIK_INLINE PackOf operator-(const PackOf& a) noexcept {
    return PackOf((a.part[I] ^ Register(-0.0))...);  // xsimd's own is 0 - a on AVX-512
  }

#if XSIMD_VERSION_MAJOR * 100 + XSIMD_VERSION_MINOR >= 1401
  friend STABLELIK_INLINE PackOf min(const PackOf& x, const PackOf& limit) noexcept {
    return PackOf(xsimd::min(x.part[I], limit.part[I])...);
  }
  friend STABLELIK_INLINE PackOf max(const PackOf& x, const PackOf& limit) noexcept {
    return PackOf(xsimd::max(x.part[I], limit.part[I])...);
  }
#else  // Older versions may drop a NaN in the first argument.
  friend STABLELIK_INLINE PackOf min(const PackOf& x, const PackOf& limit) noexcept {
    return select(limit < x, limit, x);
  }
  friend STABLELIK_INLINE PackOf max(const PackOf& x, const PackOf& limit) noexcept {
    return select(limit > x, limit, x);
  }
#endif
  friend STABLELIK_INLINE PackOf abs(const PackOf& x) noexcept {
    return PackOf(xsimd::abs(x.part[I])...);
  }
  friend STABLELIK_INLINE PackOf sqrt(const PackOf& x) noexcept {
    return PackOf(xsimd::sqrt(x.part[I])...);
  }
  friend STABLELIK_INLINE PackOf mul_add(const PackOf& a, const PackOf& b,
                                         const PackOf& c) noexcept {
    return PackOf(xsimd::fma(a.part[I], b.part[I], c.part[I])...);
  }
  friend STABLELIK_INLINE PackOf mul_sub(const PackOf& a, const PackOf& b,
                                         const PackOf& c) noexcept {
    return PackOf(xsimd::fms(a.part[I], b.part[I], c.part[I])...);
  }
  friend STABLELIK_INLINE PackOf neg_mul_add(const PackOf& a, const PackOf& b,
                                             const PackOf& c) noexcept {
#if STABLELIK_HAS_NEON  // xsimd leaves its fnma unfused on NEON.
    return mul_add(-a, b, c);
#else
    return PackOf(xsimd::fnma(a.part[I], b.part[I], c.part[I])...);
#endif
  }
  friend STABLELIK_INLINE BitsOf<I...> to_bits(const PackOf& x) noexcept {
    return BitsOf<I...>(xsimd::bitwise_cast<std::uint64_t>(x.part[I])...);
  }
  friend STABLELIK_INLINE PackOf gather(const double* table, const PackOf& index,
                                        [[maybe_unused]] const PackOf& length) noexcept {
    const BitsOf<I...> shifted = to_bits(index + 0x1p52);
#if STABLELIK_HAS_AVX512
    const double held = min(_mm512_cvtsd_f64(length.part[0]), TableHead::capacity);
    if (all(index < held)) {
      const TableHead head(table, static_cast<int>(held));
      return PackOf(head[shifted.part[I]]...);
    }
#endif
    std::uint64_t positions[size];
    const BitsOf<I...> whole = shifted ^ to_bits(0x1p52);
    (whole.part[I].store_unaligned(positions + I * Register::size), ...);
    constexpr auto lanes = std::make_index_sequence<Register::size>();
    return PackOf(load_each(table, positions + I * Register::size, lanes)...);
  }
};

#undef STABLELIK_EACH

template <std::size_t First, std::size_t Count, class V, class Combine>
STABLELIK_INLINE PackOf<0> fold_registers(const V& x, const Combine& combine) noexcept {
  if constexpr (Count == 1) {
    return PackOf<0>(x.part[First]);
  } else {
    return combine(fold_registers<First, Count / 2>(x, combine),
                   fold_registers<First + Count / 2, Count - Count / 2>(x, combine));
  }
}

#define STABLELIK_FOLD(name, expression)                                                     \
  template <std::size_t... I>                                                                \
  STABLELIK_INLINE PackOf<0> name(const PackOf<I...>& x) noexcept {                          \
    return fold_registers<0, sizeof...(I)>(                                                  \
        x, [](const auto& a, const auto& b) STABLELIK_INLINE_LAMBDA { return expression; }); \
  }
STABLELIK_FOLD(least, min(a, b))
STABLELIK_FOLD(greatest, max(a, b))
STABLELIK_FOLD(folded_sum, a + b)
STABLELIK_FOLD(folded_bits, from_bits(to_bits(a) | to_bits(b)))
#undef STABLELIK_FOLD

template <std::size_t... I>
class RowChoice<PackOf<I...>> {
 public:
  STABLELIK_INLINE void choose(const BitsOf<I...>& number) noexcept {
    static_assert(row_length == 1 << 3);
    (offsets_[I].store(number.part[I] << 3), ...);
  }
  /// A register at a time, since a whole pack's coefficients would not fit in the registers.
  STABLELIK_INLINE PackOf<I...> polynomial(const double* rows,
                                           const PackOf<I...>& x) const noexcept {
    return PackOf<I...>{of_register(rows, offsets_[I].read(), x.part[I])...};
  }

 private:
  static STABLELIK_INLINE Register of_register(const double* rows, const RowOffsets& at,
                                               const Register& x) noexcept {
    PackOf<0> c[row_length];
    load_four_columns(rows, at, c[0].part[0], c[1].part[0], c[2].part[0], c[3].part[0]);
    load_four_columns(rows + 4, at, c[4].part[0], c[5].part[0], c[6].part[0], c[7].part[0]);
    return row_polynomial(c, PackOf<0>(x)).part[0];
  }

  StoredOffsets offsets_[sizeof...(I)];
};

/// A place in a table for each lane, from which two neighbouring entries are read.
template <class V>
class NeighbourChoice;

template <std::size_t... I>
class NeighbourChoice<PackOf<I...>> {
 public:
  /// For whole numbers below 2^32.
  STABLELIK_INLINE void choose(const PackOf<I...>& place) noexcept {
    const BitsOf<I...> bits = to_bits(place + 0x1p52);
    (offsets_[I].store(bits.part[I]), ...);
  }
  STABLELIK_INLINE Pair<PackOf<I...>> entries(const double* table) const noexcept {
    const Pair<Register> pairs[] = {load_two_columns(table, offsets_[I].read())...};
    return {PackOf<I...>(pairs[I].first...), PackOf<I...>(pairs[I].second...)};
  }

 private:
  StoredOffsets offsets_[sizeof...(I)];
};

template <std::size_t... I>
PackOf<I...> pack_of(std::index_sequence<I...>);
template <std::size_t Registers>
using PackOfRegisters = decltype(pack_of(std::make_index_sequence<Registers>()));

#ifndef STABLELIK_PACK_REGISTERS
#define STABLELIK_PACK_REGISTERS (Register::size == 2 && !STABLELIK_HAS_FMA ? 2 : 4)
#endif
using Pack = PackOfRegisters<STABLELIK_PACK_REGISTERS>;

/// The address may lie past the end of the array, so it is not formed as a pointer into it.
template <bool ToWrite = false>
STABLELIK_INLINE void prefetch_line(const double* from, std::ptrdiff_t ahead) noexcept {
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(from) + static_cast<std::uintptr_t>(ahead) * sizeof(double);
  prefetch_address<ToWrite>(
      reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Asks for the V that lies `ahead` elements on.
template <class V, bool ToWrite = false>
STABLELIK_INLINE void prefetch(const double* from, std::size_t ahead) noexcept {
  constexpr std::size_t cache_line = 8;
  STABLELIK_UNROLL(4)
  for (std::size_t at = 0; at < V::size; at += cache_line) {
    prefetch_line<ToWrite>(from, static_cast<std::ptrdiff_t>(ahead + at));
  }
}

}  // namespace stablelik::STABLELIK_TARGET
STABLELIK_END_INTRINSICS
