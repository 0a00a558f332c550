// The layout that the fits' blocks share with the kernels in kernels/row_products.cpp.
#pragma once

#include <cstddef>

namespace stablelik::fit {

/// Records in a block, and the multiple that a short block is padded to.
inline constexpr std::size_t kBlock = 256;
inline constexpr std::size_t kPadding = 32;
/// Rows are a cache line further apart than they need be, or they would all share a cache set.
inline constexpr std::size_t kRowStride = kBlock + 8;
/// Products are summed in tiles of this shape, whose 12 sums and 4 factors fill 16 registers.
inline constexpr std::size_t kLeftRows = 4;
inline constexpr std::size_t kRightRows = 3;

/// Routines on the first n records of rows that lie kRowStride apart, aligned to cache lines.
struct RowRoutines {
  /// out = the sum of coefficient times row.
  void (*combine)(const double* rows, std::size_t n_rows, const double* coefficients, std::size_t n,
                  double* out) noexcept;
  /// Adds the sum of weights * left row l * row r to sums[kLeftRows * r + l], for kLeftRows left
  /// rows, and for r below n_rows rounded up to a multiple of kRightRows.
  void (*add_products)(const double* rows, std::size_t n_rows, const double* left,
                       const double* weights, std::size_t n, double* sums) noexcept;
};

}  // namespace stablelik::fit
