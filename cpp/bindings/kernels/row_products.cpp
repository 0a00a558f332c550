// The linear algebra of a regression, on a block of records held as one row per covariate.
#include "../fit/row_products.hpp"

#include "../registry.hpp"
#include "stablelik/simd/pack.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

using fit::kLeftRows;
using fit::kRightRows;
using fit::kRowStride;

void combine(const double* rows, std::size_t n_rows, const double* coefficients, std::size_t n,
             double* out) noexcept {
  for (std::size_t i = 0; i < n; i += Pack::size) {
    // Row 0 carries the intercept, often the largest term. Added last, it is rounded into once.
    Pack sum = 0.0;
    for (std::size_t j = n_rows; j-- > 0;) {
      sum = mul_add(Pack::load(rows + j * kRowStride + i), coefficients[j], sum);
    }
    sum.store(out + i);
  }
}

void add_tile(const double* left, const double* right, std::size_t n, double* sums) noexcept {
  Register tile[kRightRows][kLeftRows];
  for (auto& column : tile) {
    for (Register& sum : column) sum = 0.0;
  }
  for (std::size_t i = 0; i < n; i += Register::size) {
    Register factors[kRightRows];
#pragma GCC unroll 4
    for (std::size_t r = 0; r < kRightRows; ++r) {
      factors[r] = Register::load_aligned(right + r * kRowStride + i);
    }
#pragma GCC unroll 4
    for (std::size_t l = 0; l < kLeftRows; ++l) {
      const Register factor = Register::load_aligned(left + l * kRowStride + i);
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRightRows; ++r) {
        tile[r][l] = xsimd::fma(factor, factors[r], tile[r][l]);
      }
    }
  }
#pragma GCC unroll 12
  for (std::size_t k = 0; k < kRightRows * kLeftRows; ++k) {
    sums[k] += xsimd::reduce_add(tile[k / kLeftRows][k % kLeftRows]);
  }
}

void add_products(const double* rows, std::size_t n_rows, const double* left, const double* weights,
                  std::size_t n, double* sums) noexcept {
  alignas(64) double weighted[kLeftRows * kRowStride];
  for (std::size_t l = 0; l < kLeftRows; ++l) {
    for (std::size_t i = 0; i < n; i += Pack::size) {
      const Pack product = Pack::load(left + l * kRowStride + i) * Pack::load(weights + i);
      product.store(weighted + l * kRowStride + i);
    }
  }
  for (std::size_t r = 0; r < n_rows; r += kRightRows) {
    add_tile(weighted, rows + r * kRowStride, n, sums + r * kLeftRows);
  }
}

constexpr fit::RowRoutines routines{combine, add_products};

}  // namespace

void register_row_products(Registry& registry) { registry.add_table({"row_products"}, &routines); }

}  // namespace stablelik::STABLELIK_TARGET
