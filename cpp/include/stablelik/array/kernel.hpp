// A formula compiled for blocks of records. These types are plain data and the same on every
// target, so code built for one instruction set can drive kernels built for another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stablelik/description.hpp"

namespace stablelik {

/// Records in a block: the columns of one stay in the first-level cache.
inline constexpr std::size_t block_size = 512;

/// The rule that a record breaks; `rule` is null if there is none.
struct Violation {
  const char* rule;
  int input;
  bool by_parameter;
};

struct Hoisting;

struct Kernel {
  int inputs;
  int outputs;
  /// A block's length must be a multiple of this power of two, which is at most 32.
  std::size_t lanes;
  /// Computes n <= block_size records from contiguous columns, and tells whether all were in the
  /// domain. A kernel that looks values up finds its table at in[inputs].
  bool (*run)(const double* const* in, double* const* out, std::size_t n);
  /// Null for a function that marks what is outside its domain with NaN.
  Violation (*diagnose)(const double* record, const double* table);
  /// Null unless part of the work depends on the data alone.
  const Hoisting* hoisting = nullptr;
};

/// A kernel in two parts, which together give its bits.
struct Hoisting {
  /// Checks the data, which are the kernel's first inputs, and finds their terms.
  Kernel terms;
  /// Takes the kernel's inputs and then those terms, and checks only the parameters.
  Kernel rest;
};

/// Copies `count` elements that lie `stride` bytes apart.
using Conversion = void (*)(const char* source, std::ptrdiff_t stride, std::size_t count,
                            double* target) noexcept;

template <class T>
struct ConversionOf {
  Conversion convert;
};
template <class... Types>
struct Conversions : ConversionOf<Types>... {};  // NOLINT(misc-multiple-inheritance): a tuple
using NumpyConversions =
    Conversions<double, float, std::int64_t, std::int32_t, std::int16_t, std::int8_t, std::uint64_t,
                std::uint32_t, std::uint16_t, std::uint8_t>;

/// Term i of a block goes to accumulator i mod this, on every target.
inline constexpr std::size_t accumulators = 16;

/// A sum, and what rounding has taken from it.
struct Partial {
  double sum;
  double error;
};

struct TermRows {
  /// So many are added while the sums stay in registers.
  static constexpr std::size_t most = 4;

  const double* terms[most];
  std::size_t count;
  /// Where the terms are themselves sums, what rounding has taken from them; or null.
  const double* errors;
  /// How far beyond each row starts the one that will be added next in its place.
  std::size_t ahead;
};

/// The vectorised steps of weighting and adding up.
struct Summation {
  /// out = weights * terms, and 0 where the weight is 0. Tells whether all weights were valid.
  bool (*weigh)(const double* weights, const double* terms, double* out, std::size_t n);
  /// Sums each of `rows` consecutive runs of `length` <= block_size terms.
  void (*sum)(const double* terms, std::size_t rows, std::size_t length, Partial* out);
  /// Adds rows of n terms in turn to n running sums, which start from 0 if `fresh`.
  void (*add_rows)(double* sums, double* errors, bool fresh, const TermRows& rows, std::size_t n);
  /// Adds to each of n sums its error, if that is finite. Tells whether any is then NaN.
  bool (*settle)(double* sums, const double* errors, std::size_t n);
};

}  // namespace stablelik
