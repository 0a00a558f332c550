// A block of standardised covariates in the cache, and the sums that a regression needs from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "../registry.hpp"
#include "row_products.hpp"

namespace stablelik::fit {

/// A borrowed vector of any stride. Without data it stands for an argument that was not given.
struct Column {
  const double* data = nullptr;
  std::ptrdiff_t stride = 0;

  explicit operator bool() const { return data != nullptr; }
  double operator[](std::size_t i) const { return data[static_cast<std::ptrdiff_t>(i) * stride]; }
  double value_or(std::size_t i, double absent) const { return data ? (*this)[i] : absent; }
};

/// The user's covariates, which stand for (column - centre) * factor and are never copied whole.
struct Covariates {
  std::vector<Column> columns;
  std::vector<double> centre;
  std::vector<double> factor;

  /// The number of rows in a block: a row of ones, then one for each covariate.
  std::size_t n_rows() const { return columns.size() + 1; }
};

inline std::size_t round_up(std::size_t n, std::size_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

/// Rows of kBlock doubles, initially 0, each aligned to a cache line.
class Rows {
 public:
  explicit Rows(std::size_t count) : lines_(count * kRowStride / kLine) {}
  double* operator[](std::size_t row) { return lines_.front().values + row * kRowStride; }

 private:
  static constexpr std::size_t kLine = 8;
  struct alignas(64) Line {
    double values[kLine];
  };
  std::vector<Line> lines_;
};

/// Up to kBlock records. Those of weight 0, and the padding, have covariates 0.
class DesignBlock {
 public:
  DesignBlock(const Covariates& covariates, Column weights)
      : covariates_(covariates),
        source_weights_(weights),
        rows_(round_up(covariates.n_rows(), kLeftRows) + kRightRows),
        weights_(1) {
    std::fill_n(rows_[0], kBlock, 1.0);
  }

  /// The number of sums that add_products fills.
  static std::size_t products_size(std::size_t n_rows) {
    return kLeftRows * round_up(n_rows, kRightRows);
  }
  /// The number of sums that add_gram fills.
  static std::size_t gram_size(std::size_t n_rows) {
    return products_size(n_rows) * round_up(n_rows, kLeftRows) / kLeftRows;
  }
  /// Entry (i, j) of the matrix that add_gram has filled.
  static double gram_entry(const double* sums, std::size_t n_rows, std::size_t i, std::size_t j) {
    const std::size_t row = std::max(i, j);
    const std::size_t column = std::min(i, j);
    return sums[row / kLeftRows * products_size(n_rows) + column * kLeftRows + row % kLeftRows];
  }

  void load(std::size_t first, std::size_t count) {
    padded_ = round_up(count, kPadding);
    for (std::size_t j = 0; j < covariates_.columns.size(); ++j) {
      const Column column = covariates_.columns[j];
      const double centre = covariates_.centre[j];
      const double factor = covariates_.factor[j];
      double* row = rows_[j + 1];
      for (std::size_t i = 0; i < count; ++i) row[i] = (column[first + i] - centre) * factor;
    }
    double* weights = weights_[0];
    for (std::size_t i = 0; i < count; ++i) weights[i] = source_weights_.value_or(first + i, 1.0);
    std::fill(weights + count, weights + padded_, 0.0);
    for (std::size_t i = source_weights_ ? 0 : count; i < padded_; ++i) {
      if (weights[i] > 0) continue;
      for (std::size_t j = 1; j < covariates_.n_rows(); ++j) rows_[j][i] = 0;
    }
  }

  std::size_t padded_size() const { return padded_; }
  const double* weights() { return weights_[0]; }

  /// eta = coef . (1, z) for each record.
  void predict(const double* coef, double* eta) {
    routines_.combine(rows_[0], covariates_.n_rows(), coef, padded_, eta);
  }

  /// sums[kLeftRows * j + i] += the sum of weights * left[i] * row j, for the first n_rows rows.
  void add_products(const double* left, const double* weights, std::size_t n_rows, double* sums) {
    routines_.add_products(rows_[0], n_rows, left, weights, padded_, sums);
  }

  /// Adds the lower triangle of the sum of weights * (1, z) (1, z)'.
  void add_gram(const double* weights, double* sums) {
    const std::size_t n_rows = covariates_.n_rows();
    for (std::size_t row = 0; row < n_rows; row += kLeftRows) {
      add_products(rows_[row], weights, std::min(row + kLeftRows, n_rows), sums);
      sums += products_size(n_rows);
    }
  }

 private:
  const RowRoutines& routines_ = *static_cast<const RowRoutines*>(find_table("row_products"));
  const Covariates& covariates_;
  Column source_weights_;
  Rows rows_;
  Rows weights_;
  std::size_t padded_ = 0;
};

}  // namespace stablelik::fit
