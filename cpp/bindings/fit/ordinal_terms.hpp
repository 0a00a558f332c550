// The derivatives of the records' log cells, in the form that the fit sums them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "../registry.hpp"
#include "ordinal_records.hpp"

namespace stablelik::ordinal_fit {

/// When a record's ends move by dl and du, its log cell changes by
///   d_lower dl + d_upper du - (link (du - dl)² + lower_ground dl² + upper_ground du²) / 2.
/// The link, of size 1/width², and the grounds, of size 1, are never added to each other.
/// d_shift is d_lower + d_upper without the cancellation.
enum Term : std::uint8_t {
  kDLower,
  kDUpper,
  kDShift,
  kLink,
  kLowerGround,
  kUpperGround,
  kTermCount,
};
constexpr std::size_t kSlopeCount = kLink;

using TermColumns = std::array<double*, kTermCount>;

/// The most records in one call of evaluate_terms, and the multiple that kernels work in.
constexpr std::size_t kTermBlock = 128;
constexpr std::size_t kKernelPadding = 32;

constexpr std::size_t padded_for_kernel(std::size_t count) {
  return (count + kKernelPadding - 1) / kKernelPadding * kKernelPadding;
}

/// Log cells and terms of up to kTermBlock records, each times its weight (or 1, for null). Every
/// array needs room for the padding. Returns false if a cell has a negative width.
inline bool evaluate_terms(const Kernel& second_order, Cells cells, const double* weights,
                           std::size_t count, double* values, const TermColumns& terms) {
  const std::size_t padded = padded_for_kernel(count);
  for (std::size_t i = count; i < padded; ++i) {
    cells.lower[i] = cells.lower[0];
    cells.upper[i] = cells.upper[0];
    cells.width[i] = cells.width[0];
  }
  double unused[3][kTermBlock];
  const double* const in[] = {cells.lower, cells.upper, cells.width};
  double* const out[] = {
      values,    terms[kDLower], terms[kDUpper],      terms[kDShift],      unused[0],
      unused[1], terms[kLink],   terms[kLowerGround], terms[kUpperGround], unused[2]};
  if (!second_order.run(in, out, padded)) return false;

  for (double* ground : {terms[kLowerGround], terms[kUpperGround]}) {
    for (std::size_t i = 0; i < count; ++i) ground[i] = -ground[i];
  }
  if (weights != nullptr) {
    for (std::size_t i = 0; i < count; ++i) values[i] *= weights[i];
    for (double* term : terms) {
      for (std::size_t i = 0; i < count; ++i) term[i] *= weights[i];
    }
  }
  return true;
}

}  // namespace stablelik::ordinal_fit
