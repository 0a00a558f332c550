// The LDL' factorisation of a sparse symmetric matrix, in the terms of an electrical network.
//
// The matrix is given by its row sums (each node's `ground`) and by minus its off-diagonal entries
// (`links`). Eliminating a node passes shares of its ground and links to its neighbours, and a
// pivot is a node's ground plus its remaining links. All of these are sums of positive terms, so
// links of 1e12 beside grounds of 1 lose nothing; subtracting from the diagonal would lose twelve
// digits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "row_routines.hpp"

namespace stablelik::ordinal_fit {

/// Row i holds its entries from some first column up to i - 1 (at least one, if i > 0), in
/// links[starts[i]..starts[i + 1]). Elimination fills nothing outside these runs.
struct Skyline {
  std::size_t size;
  const std::int64_t* starts;
  double* links;   ///< once factored, minus the entries of L
  double* pivots;  ///< the grounds; once factored, D

  [[nodiscard]] std::size_t length(std::size_t row) const {
    return static_cast<std::size_t>(starts[row + 1] - starts[row]);
  }
  [[nodiscard]] std::size_t first(std::size_t row) const { return row - length(row); }
  [[nodiscard]] std::size_t position(std::size_t row, std::size_t column) const {
    return static_cast<std::size_t>(starts[row + 1]) - (row - column);
  }
};

/// Factors in place. Returns false if the matrix is not positive definite.
bool factor(const Skyline& matrix);

// The two halves of a solve with a border B, for `reduced` = L⁻¹ B. `vector` holds the nodes and
// then the border; between the halves, the caller solves the border's own small system.

/// nodes <- L⁻¹ nodes, then border -= reduced' D⁻¹ nodes.
void forward(const Skyline& factored, const RowRoutines& routines, Rows reduced, double* vector);

/// nodes <- L'⁻¹ D⁻¹ (nodes - reduced border).
void backward(const Skyline& factored, const RowRoutines& routines, Rows reduced, double* vector);

/// border <- L⁻¹ border, and the lower triangle of gram += border' D⁻¹ border.
void forward_border(const Skyline& factored, const RowRoutines& routines, double* border,
                    std::size_t width, double* gram);

/// border <- L'⁻¹ D⁻¹ border.
void backward_border(const Skyline& factored, double* border, std::size_t width);

/// The diagonal of the inverse, at the cost of a factorisation (Takahashi's recurrence).
void inverse_diagonal(const Skyline& factored, double* diagonal);

}  // namespace stablelik::ordinal_fit
