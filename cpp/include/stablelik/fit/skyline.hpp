// The LDL' factorisation of a sparse symmetric matrix that is a graph's Laplacian plus a diagonal.
//
// The matrix is given by its row sums and by minus its off-diagonal entries, the weights of the
// graph's edges. Eliminating a vertex passes shares of its row sum and edges to its neighbours, and
// a pivot is a vertex's row sum plus its remaining edges. All of these are sums of positive terms,
// so edges of 1e12 beside row sums of 1 lose nothing; subtracting from the diagonal would lose
// twelve digits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "stablelik/fit/tasks.hpp"
#include "stablelik/platform.hpp"

namespace stablelik::STABLELIK_TARGET::fit::skyline {

/// Row i holds its entries from some first column up to i - 1 (at least one, if i > 0), in
/// edges[starts[i]..starts[i + 1]). Elimination fills nothing outside these runs.
struct Skyline {
  std::size_t size;
  const std::int64_t* starts;
  double* edges;   ///< once factored, minus the entries of L
  double* pivots;  ///< the row sums; once factored, D

  [[nodiscard]] std::size_t length(std::size_t row) const {
    return static_cast<std::size_t>(starts[row + 1] - starts[row]);
  }
  [[nodiscard]] std::size_t first(std::size_t row) const { return row - length(row); }
  [[nodiscard]] std::size_t position(std::size_t row, std::size_t column) const {
    return static_cast<std::size_t>(starts[row + 1]) - (row - column);
  }
};

inline constexpr std::size_t kRun = 128;

inline bool is_tridiagonal(const Skyline& matrix) {
  for (std::size_t row = 0; row < matrix.size; ++row) {
    if (matrix.starts[row + 1] != static_cast<std::int64_t>(row)) return false;
  }
  return true;
}

inline bool is_valid_pivot(double pivot) { return pivot > 0 && std::isfinite(pivot); }

inline void add_multiple(double factor, const double* STABLELIK_RESTRICT source,
                         double* STABLELIK_RESTRICT target, std::size_t width) {
  for (std::size_t first = 0; first < width; first += kRowPadding) {
    for (std::size_t c = 0; c < kRowPadding; ++c) target[first + c] += factor * source[first + c];
  }
}

/// Counts the work of a row that meets a border of this width, once in so many rows.
inline void checkpoint_in_row(const Skyline& matrix, std::size_t row, std::size_t width) {
  constexpr std::size_t kRows = 16;
  if (row % kRows == 0) checkpoint(kRows * width * (width + row - matrix.first(row)));
}

/// For each column, the rows below the diagonal that reach it, in ascending order.
class ColumnIndex {
 public:
  explicit ColumnIndex(const Skyline& matrix)
      : ends_(matrix.size + 1), rows_(static_cast<std::size_t>(matrix.starts[matrix.size])) {
    for (std::size_t row = 0; row < matrix.size; ++row) {
      for (std::size_t column = matrix.first(row); column < row; ++column) ++ends_[column + 1];
    }
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    for (std::size_t row = 0; row < matrix.size; ++row) {
      checkpoint_in_row(matrix, row, 1);
      for (std::size_t column = matrix.first(row); column < row; ++column) {
        rows_[ends_[column]++] = static_cast<std::uint32_t>(row);
      }
    }
  }

  [[nodiscard]] const std::uint32_t* rows(std::size_t column) const {
    return rows_.data() + begin(column);
  }
  [[nodiscard]] std::size_t count(std::size_t column) const {
    return ends_[column] - begin(column);
  }

 private:
  [[nodiscard]] std::size_t begin(std::size_t column) const {
    return column == 0 ? 0 : ends_[column - 1];
  }

  std::vector<std::size_t> ends_;
  std::vector<std::uint32_t> rows_;
};

inline bool factor_tridiagonal(const Skyline& matrix) {
  double passed_on = 0;
  for (std::size_t vertex = 0; vertex + 1 < matrix.size; ++vertex) {
    const double row_sum = matrix.pivots[vertex] + passed_on;
    const double edge = matrix.edges[vertex];
    const double pivot = row_sum + edge;
    if (!is_valid_pivot(pivot)) return false;
    matrix.pivots[vertex] = pivot;
    matrix.edges[vertex] = edge / pivot;
    passed_on = row_sum * matrix.edges[vertex];
  }
  matrix.pivots[matrix.size - 1] += passed_on;
  return is_valid_pivot(matrix.pivots[matrix.size - 1]);
}

inline bool factor(const Skyline& matrix) {
  if (is_tridiagonal(matrix)) return factor_tridiagonal(matrix);
  const ColumnIndex columns(matrix);
  std::vector<double> shares(matrix.size);
  for (std::size_t vertex = 0; vertex < matrix.size; ++vertex) {
    const std::uint32_t* rows = columns.rows(vertex);
    const std::size_t count = columns.count(vertex);
    checkpoint(1 + count * count);
    const double row_sum = matrix.pivots[vertex];
    double pivot = row_sum;
    for (std::size_t a = 0; a < count; ++a) pivot += matrix.edges[matrix.position(rows[a], vertex)];
    if (!is_valid_pivot(pivot)) return false;
    matrix.pivots[vertex] = pivot;
    for (std::size_t a = 0; a < count; ++a) {
      double* entries = matrix.edges + matrix.position(rows[a], vertex);
      const double edge = entries[0];
      entries[0] = shares[a] = edge / pivot;
      matrix.pivots[rows[a]] += row_sum * shares[a];
      for (std::size_t b = 0; b < a; ++b) entries[rows[b] - vertex] += edge * shares[b];
    }
  }
  return true;
}

/// vertices <- L⁻¹ vertices, then border -= reduced' D⁻¹ vertices.
inline void forward(const Skyline& factored, const RowRoutines& routines, Rows reduced,
                    double* vector) {
  double weights[kRun];
  double previous = 0;  // kept in a register, because each vertex waits for it
  for (std::size_t begin = 0; begin < factored.size; begin += kRun) {
    const std::size_t end = std::min(begin + kRun, factored.size);
    for (std::size_t row = begin; row < end; ++row) {
      double sum = vector[row];
      if (row > 0) {
        const double* edge = factored.edges + factored.starts[row];
        for (std::size_t column = factored.first(row); column + 1 < row; ++column) {
          sum += *edge++ * vector[column];
        }
        sum += *edge * previous;
      }
      vector[row] = previous = sum;
      weights[row - begin] = -sum / factored.pivots[row];
    }
    routines.add_sum(rows_from(reduced, begin), weights, end - begin, vector + factored.size);
  }
}

/// vertices <- L'⁻¹ D⁻¹ (vertices - reduced border).
inline void backward(const Skyline& factored, const RowRoutines& routines, Rows reduced,
                     double* vector) {
  double products[kRun];
  for (std::size_t begin = 0; begin < factored.size; begin += kRun) {
    const std::size_t count = std::min(kRun, factored.size - begin);
    routines.products(rows_from(reduced, begin), vector + factored.size, count, products);
    for (std::size_t k = 0; k < count; ++k) {
      vector[begin + k] = (vector[begin + k] - products[k]) / factored.pivots[begin + k];
    }
  }
  double known = vector[factored.size - 1];
  for (std::size_t row = factored.size - 1; row > 0; --row) {
    const double* edge = factored.edges + factored.starts[row];
    for (std::size_t column = factored.first(row); column + 1 < row; ++column) {
      vector[column] += *edge++ * known;
    }
    vector[row - 1] = known = vector[row - 1] + *edge * known;
  }
}

/// vector <- (root root')⁻¹ vector.
inline void solve_corner(const double* root, std::size_t width, double* vector) {
  for (std::size_t i = 0; i < width; ++i) {
    const double* row = root + i * width;
    vector[i] = (vector[i] - std::inner_product(row, row + i, vector, 0.0)) / row[i];
  }
  for (std::size_t i = width; i-- > 0;) {
    const double* row = root + i * width;
    const double known = vector[i] /= row[i];
    for (std::size_t j = 0; j < i; ++j) vector[j] -= row[j] * known;
  }
}

/// border <- L⁻¹ border, and the lower triangle of gram += border' D⁻¹ border.
inline void forward_border(const Skyline& factored, const RowRoutines& routines, double* border,
                           std::size_t width, double* gram) {
  double weights[kRun];
  for (std::size_t begin = 0; begin < factored.size; begin += kRun) {
    const std::size_t end = std::min(begin + kRun, factored.size);
    for (std::size_t row = begin; row < end; ++row) {
      checkpoint_in_row(factored, row, width);
      for (std::size_t column = factored.first(row); column < row; ++column) {
        add_multiple(factored.edges[factored.position(row, column)], border + column * width,
                     border + row * width, width);
      }
      weights[row - begin] = 1 / factored.pivots[row];
    }
    const Rows block = {border + begin * width, width};
    routines.add_gram(block, block, weights, end - begin, gram, width);
  }
}

/// Eliminates the vertices from [[matrix, border], [border', corner]], in place: factors the
/// matrix, turns the border into L⁻¹ border, and the corner's lower triangle into the Schur
/// complement. Returns false if the matrix is not positive definite.
inline bool eliminate(const Skyline& matrix, const RowRoutines& routines, double* border,
                      std::size_t width, double* corner) {
  if (!factor(matrix)) return false;
  std::vector<double> gram(width * width);
  forward_border(matrix, routines, border, width, gram.data());
  for (std::size_t k = 0; k < gram.size(); ++k) corner[k] -= gram[k];
  return true;
}

/// Solves with that whole system in place, given the `reduced` border and the lower Cholesky `root`
/// of the Schur complement. `vector` holds the vertices and then the border.
inline void solve(const Skyline& factored, const RowRoutines& routines, Rows reduced,
                  const double* root, double* vector) {
  forward(factored, routines, reduced, vector);
  solve_corner(root, reduced.width, vector + factored.size);
  backward(factored, routines, reduced, vector);
}

/// border <- L'⁻¹ D⁻¹ border.
inline void backward_border(const Skyline& factored, double* border, std::size_t width) {
  for (std::size_t row = 0; row < factored.size; ++row) {
    const double scale = 1 / factored.pivots[row];
    for (std::size_t c = 0; c < width; ++c) border[row * width + c] *= scale;
  }
  for (std::size_t row = factored.size - 1; row > 0; --row) {
    checkpoint_in_row(factored, row, width);
    for (std::size_t column = factored.first(row); column < row; ++column) {
      add_multiple(factored.edges[factored.position(row, column)], border + row * width,
                   border + column * width, width);
    }
  }
}

/// The diagonal of the inverse, at the cost of a factorisation (Takahashi's recurrence).
inline void inverse_diagonal(const Skyline& factored, double* diagonal) {
  for (std::size_t vertex = 0; vertex < factored.size; ++vertex) {
    diagonal[vertex] = 1 / factored.pivots[vertex];
  }
  if (is_tridiagonal(factored)) {
    for (std::size_t vertex = factored.size - 1; vertex-- > 0;) {
      diagonal[vertex] += factored.edges[vertex] * factored.edges[vertex] * diagonal[vertex + 1];
    }
    return;
  }
  const ColumnIndex columns(factored);
  std::vector<double> inverse(static_cast<std::size_t>(factored.starts[factored.size]));
  std::vector<double> shares(factored.size);
  std::vector<double> sums(factored.size);
  for (std::size_t vertex = factored.size; vertex-- > 0;) {
    const std::uint32_t* rows = columns.rows(vertex);
    const std::size_t count = columns.count(vertex);
    checkpoint(1 + count * count);
    for (std::size_t a = 0; a < count; ++a) {
      const std::size_t position = factored.position(rows[a], vertex);
      shares[a] = factored.edges[position];
      double sum = shares[a] * diagonal[rows[a]];
      for (std::size_t b = 0; b < a; ++b) {
        const double entry = inverse[position + (rows[b] - vertex)];
        sum += shares[b] * entry;
        sums[b] += shares[a] * entry;
      }
      sums[a] = sum;
    }
    for (std::size_t a = 0; a < count; ++a) {
      inverse[factored.position(rows[a], vertex)] = sums[a];
      diagonal[vertex] += shares[a] * sums[a];
    }
  }
}

}  // namespace stablelik::STABLELIK_TARGET::fit::skyline
