// The layout that the fits' blocks share with the kernels in kernels/row_products.cpp.
#pragma once

#include <cstddef>

namespace stablelik::fit {

/// Records in a block, and the multiple that a short block is padded to.
inline constexpr std::size_t kBlock = 256;
inline constexpr std::size_t kPadding = 32;
/// The doubles in a cache line, and in the widest register.
inline constexpr std::size_t kLine = 8;
/// Rows are a cache line further apart than they need be, or they would all share a cache set.
inline constexpr std::size_t kRowStride = kBlock + kLine;
/// Products are summed in tiles of this shape, whose 12 sums and 4 factors fill 16 registers.
inline constexpr std::size_t kLeftRows = 4;
inline constexpr std::size_t kRightRows = 3;

/// A borrowed vector of any stride, whose entries stand for (entry - centre) * factor.
struct ScaledColumn {
  const double* data;
  std::ptrdiff_t stride;
  double centre;
  double factor;
};

struct RowSummary {
  double low;
  double high;
  double sum;
};

/// Routines on the first n records of rows that lie kRowStride apart, aligned to cache lines.
struct RowRoutines {
  /// Fills a row from each column's n records after the first `first`. Unlike the other routines,
  /// it takes any n.
  void (*load)(const ScaledColumn* columns, std::size_t n_columns, std::size_t first, std::size_t n,
               double* rows) noexcept;
  /// Takes in a row's weighted sum, and its range over the records that have weight.
  void (*summarize)(const double* row, const double* weights, std::size_t n,
                    RowSummary& summary) noexcept;
  /// out = the sum of coefficient times row.
  void (*combine)(const double* rows, std::size_t n_rows, const double* coefficients, std::size_t n,
                  double* out) noexcept;
  /// Adds the sum of weights * left row l * row r to sums[kLeftRows * r + l], for kLeftRows left
  /// rows, and for r below n_rows rounded up to a multiple of kRightRows.
  void (*add_products)(const double* rows, std::size_t n_rows, const double* left,
                       const double* weights, std::size_t n, double* sums) noexcept;
};

}  // namespace stablelik::fit
