#include "skyline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "stablelik/platform.hpp"
#include "tasks.hpp"

namespace stablelik::ordinal_fit {
namespace {

constexpr std::size_t kBlock = 128;

bool is_tridiagonal(const Skyline& matrix) {
  for (std::size_t row = 0; row < matrix.size; ++row) {
    if (matrix.starts[row + 1] != static_cast<std::int64_t>(row)) return false;
  }
  return true;
}

bool is_valid_pivot(double pivot) { return pivot > 0 && std::isfinite(pivot); }

void add_multiple(double factor, const double* STABLELIK_RESTRICT source,
                  double* STABLELIK_RESTRICT target, std::size_t width) {
  for (std::size_t first = 0; first < width; first += kRowPadding) {
    for (std::size_t c = 0; c < kRowPadding; ++c) target[first + c] += factor * source[first + c];
  }
}

/// Counts the work of a row that meets a border of this width, once in so many rows.
void checkpoint_in_row(const Skyline& matrix, std::size_t row, std::size_t width) {
  constexpr std::size_t kRows = 16;
  if (row % kRows == 0) fit::checkpoint(kRows * width * (width + row - matrix.first(row)));
}

/// For each column, the rows below the diagonal that reach it, in ascending order.
class Columns {
 public:
  explicit Columns(const Skyline& matrix)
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

bool factor_tridiagonal(const Skyline& matrix) {
  double passed_on = 0;
  for (std::size_t node = 0; node + 1 < matrix.size; ++node) {
    const double ground = matrix.pivots[node] + passed_on;
    const double link = matrix.links[node];
    const double pivot = ground + link;
    if (!is_valid_pivot(pivot)) return false;
    matrix.pivots[node] = pivot;
    matrix.links[node] = link / pivot;
    passed_on = ground * matrix.links[node];
  }
  matrix.pivots[matrix.size - 1] += passed_on;
  return is_valid_pivot(matrix.pivots[matrix.size - 1]);
}

bool factor(const Skyline& matrix) {
  if (is_tridiagonal(matrix)) return factor_tridiagonal(matrix);
  const Columns columns(matrix);
  std::vector<double> shares(matrix.size);
  for (std::size_t node = 0; node < matrix.size; ++node) {
    const std::uint32_t* rows = columns.rows(node);
    const std::size_t count = columns.count(node);
    fit::checkpoint(1 + count * count);
    const double ground = matrix.pivots[node];
    double pivot = ground;
    for (std::size_t a = 0; a < count; ++a) pivot += matrix.links[matrix.position(rows[a], node)];
    if (!is_valid_pivot(pivot)) return false;
    matrix.pivots[node] = pivot;
    for (std::size_t a = 0; a < count; ++a) {
      double* entries = matrix.links + matrix.position(rows[a], node);
      const double link = entries[0];
      entries[0] = shares[a] = link / pivot;
      matrix.pivots[rows[a]] += ground * shares[a];
      for (std::size_t b = 0; b < a; ++b) entries[rows[b] - node] += link * shares[b];
    }
  }
  return true;
}

/// nodes <- L⁻¹ nodes, then border -= reduced' D⁻¹ nodes.
void forward(const Skyline& factored, const RowRoutines& routines, Rows reduced, double* vector) {
  double weights[kBlock];
  double previous = 0;  // kept in a register, because each node waits for it
  for (std::size_t begin = 0; begin < factored.size; begin += kBlock) {
    const std::size_t end = std::min(begin + kBlock, factored.size);
    for (std::size_t row = begin; row < end; ++row) {
      double sum = vector[row];
      if (row > 0) {
        const double* link = factored.links + factored.starts[row];
        for (std::size_t column = factored.first(row); column + 1 < row; ++column) {
          sum += *link++ * vector[column];
        }
        sum += *link * previous;
      }
      vector[row] = previous = sum;
      weights[row - begin] = -sum / factored.pivots[row];
    }
    routines.add_sum(rows_from(reduced, begin), weights, end - begin, vector + factored.size);
  }
}

/// nodes <- L'⁻¹ D⁻¹ (nodes - reduced border).
void backward(const Skyline& factored, const RowRoutines& routines, Rows reduced, double* vector) {
  double products[kBlock];
  for (std::size_t begin = 0; begin < factored.size; begin += kBlock) {
    const std::size_t count = std::min(kBlock, factored.size - begin);
    routines.products(rows_from(reduced, begin), vector + factored.size, count, products);
    for (std::size_t k = 0; k < count; ++k) {
      vector[begin + k] = (vector[begin + k] - products[k]) / factored.pivots[begin + k];
    }
  }
  double known = vector[factored.size - 1];
  for (std::size_t row = factored.size - 1; row > 0; --row) {
    const double* link = factored.links + factored.starts[row];
    for (std::size_t column = factored.first(row); column + 1 < row; ++column) {
      vector[column] += *link++ * known;
    }
    vector[row - 1] = known = vector[row - 1] + *link * known;
  }
}

/// vector <- (root root')⁻¹ vector.
void solve_corner(const double* root, std::size_t width, double* vector) {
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
void forward_border(const Skyline& factored, const RowRoutines& routines, double* border,
                    std::size_t width, double* gram) {
  double weights[kBlock];
  for (std::size_t begin = 0; begin < factored.size; begin += kBlock) {
    const std::size_t end = std::min(begin + kBlock, factored.size);
    for (std::size_t row = begin; row < end; ++row) {
      checkpoint_in_row(factored, row, width);
      for (std::size_t column = factored.first(row); column < row; ++column) {
        add_multiple(factored.links[factored.position(row, column)], border + column * width,
                     border + row * width, width);
      }
      weights[row - begin] = 1 / factored.pivots[row];
    }
    const Rows block = {border + begin * width, width};
    routines.add_gram(block, block, weights, end - begin, gram, width);
  }
}

}  // namespace

bool eliminate(const Skyline& matrix, const RowRoutines& routines, double* border,
               std::size_t width, double* corner) {
  if (!factor(matrix)) return false;
  std::vector<double> gram(width * width);
  forward_border(matrix, routines, border, width, gram.data());
  for (std::size_t k = 0; k < gram.size(); ++k) corner[k] -= gram[k];
  return true;
}

void solve(const Skyline& factored, const RowRoutines& routines, Rows reduced, const double* root,
           double* vector) {
  forward(factored, routines, reduced, vector);
  solve_corner(root, reduced.width, vector + factored.size);
  backward(factored, routines, reduced, vector);
}

void backward_border(const Skyline& factored, double* border, std::size_t width) {
  for (std::size_t row = 0; row < factored.size; ++row) {
    const double scale = 1 / factored.pivots[row];
    for (std::size_t c = 0; c < width; ++c) border[row * width + c] *= scale;
  }
  for (std::size_t row = factored.size - 1; row > 0; --row) {
    checkpoint_in_row(factored, row, width);
    for (std::size_t column = factored.first(row); column < row; ++column) {
      add_multiple(factored.links[factored.position(row, column)], border + row * width,
                   border + column * width, width);
    }
  }
}

void inverse_diagonal(const Skyline& factored, double* diagonal) {
  for (std::size_t node = 0; node < factored.size; ++node) {
    diagonal[node] = 1 / factored.pivots[node];
  }
  if (is_tridiagonal(factored)) {
    for (std::size_t node = factored.size - 1; node-- > 0;) {
      diagonal[node] += factored.links[node] * factored.links[node] * diagonal[node + 1];
    }
    return;
  }
  const Columns columns(factored);
  std::vector<double> inverse(static_cast<std::size_t>(factored.starts[factored.size]));
  std::vector<double> shares(factored.size);
  std::vector<double> sums(factored.size);
  for (std::size_t node = factored.size; node-- > 0;) {
    const std::uint32_t* rows = columns.rows(node);
    const std::size_t count = columns.count(node);
    fit::checkpoint(1 + count * count);
    for (std::size_t a = 0; a < count; ++a) {
      const std::size_t position = factored.position(rows[a], node);
      shares[a] = factored.links[position];
      double sum = shares[a] * diagonal[rows[a]];
      for (std::size_t b = 0; b < a; ++b) {
        const double entry = inverse[position + (rows[b] - node)];
        sum += shares[b] * entry;
        sums[b] += shares[a] * entry;
      }
      sums[a] = sum;
    }
    for (std::size_t a = 0; a < count; ++a) {
      inverse[factored.position(rows[a], node)] = sums[a];
      diagonal[node] += shares[a] * sums[a];
    }
  }
}

}  // namespace stablelik::ordinal_fit
