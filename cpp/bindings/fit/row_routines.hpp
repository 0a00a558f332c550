// Linear algebra on a block of records held record by record, compiled for each instruction set in
// kernels/rows.cpp. It suits the ordinal fit, which adds whole records to their levels' rows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stablelik {

/// Rows are padded with zeros to a multiple of this many doubles.
constexpr std::size_t kRowPadding = 4;

/// A row-major matrix with a row per record. `width` is a multiple of kRowPadding, and may be 0.
struct Rows {
  const double* data;
  std::size_t width;
};

inline Rows rows_from(Rows rows, std::size_t first) {
  return {rows.data + first * rows.width, rows.width};
}

struct RowRoutines {
  /// out[i] = rows[i] · vector.
  void (*products)(Rows rows, const double* vector, std::size_t n, double* out);

  /// target += Σ weights[i] rows[i].
  void (*add_sum)(Rows rows, const double* weights, std::size_t n, double* target);

  /// Adds weights[i] rows[i] to the row of `target` that starts at index[i] * stride.
  void (*scatter)(Rows rows, const double* weights, const std::int32_t* index, std::size_t n,
                  double* target, std::size_t stride);

  /// target += Σ weights[i] left[i] right[i]'. If the two are the same matrix, only the entries on
  /// and below the diagonal are meaningful.
  void (*add_gram)(Rows left, Rows right, const double* weights, std::size_t n, double* target,
                   std::size_t stride);
};

}  // namespace stablelik
