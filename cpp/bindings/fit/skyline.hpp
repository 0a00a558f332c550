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

/// Eliminates the nodes from [[matrix, border], [border', corner]], in place: factors the matrix,
/// turns the border into L⁻¹ border, and the corner's lower triangle into the Schur complement.
/// Returns false if the matrix is not positive definite.
bool eliminate(const Skyline& matrix, const RowRoutines& routines, double* border,
               std::size_t width, double* corner);

/// Solves with that whole system in place, given the `reduced` border and the lower Cholesky `root`
/// of the Schur complement. `vector` holds the nodes and then the border.
void solve(const Skyline& factored, const RowRoutines& routines, Rows reduced, const double* root,
           double* vector);

/// border <- L'⁻¹ D⁻¹ border.
void backward_border(const Skyline& factored, double* border, std::size_t width);

/// The diagonal of the inverse, at the cost of a factorisation (Takahashi's recurrence).
void inverse_diagonal(const Skyline& factored, double* diagonal);

}  // namespace stablelik::ordinal_fit
