// The records of an ordinal fit, and their cells at a parameter vector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "column_routines.hpp"
#include "row_routines.hpp"

namespace stablelik::ordinal_fit {

/// How the covariates z enter at intercept j.
enum class Effects : std::uint8_t {
  kNone,
  kFree,         ///< z'γ_j; the first column of z is all 1, and its effect is the intercept
  kConstrained,  ///< shape[j] z'γ
};

/// The parameter vector is `node_size` numbers for each intercept (the intercept, then its free
/// effects), followed by the border: the coefficients of x, then any constrained effects.
///
/// Records sorted by the first intercept that they use make a pass sequential, and let threads
/// share it.
struct OrdinalRecords {
  std::size_t size;
  std::int32_t n_intercepts;
  const std::int32_t* level;
  const std::int32_t* highest;
  const double* weights;  ///< or null
  const double* offset;   ///< or null
  Rows x;
  Rows z;
  Effects effects;
  std::size_t node_size;
  const double* shape;
  const RowRoutines* routines;

  [[nodiscard]] bool has_upper(std::size_t i) const { return level[i] > 0; }
  [[nodiscard]] bool has_lower(std::size_t i) const { return highest[i] < n_intercepts; }
  [[nodiscard]] std::size_t n_nodes() const {
    return static_cast<std::size_t>(n_intercepts) * node_size;
  }
  [[nodiscard]] std::size_t border_width() const {
    return x.width + (effects == Effects::kConstrained ? z.width : 0);
  }
};

struct Cells {
  double* lower;
  double* upper;
  double* width;
};

/// The cells of records begin..begin + count. Widths are formed from the intercepts and the effects
/// alone, so that the size of eta costs them no digits.
void find_cells(const OrdinalRecords& records, const double* parameters, std::size_t begin,
                std::size_t count, Cells cells);

/// The same for all the records, on threads.
void find_all_cells(const OrdinalRecords& records, const double* parameters, Cells cells);

/// How far all the cells' ends move along a direction in the parameters. Open ends move by a finite
/// amount of no meaning, and `width` is scratch space.
void find_all_movements(const OrdinalRecords& records, const double* direction, Cells movements);

/// Bends the straight step that led to `moved`, so that the first `count` parameters still descend.
///
/// A narrow level adds about log(gap) - c gap to the objective. Where Newton's method would
/// multiply that gap by 1 + r, the maximum is at 1/(1 - r) times it, which is positive. So one
/// level that must shrink a lot does not shorten the step for a million others. Gaps that stay
/// wide, and those marked in `linear` (which may be null), keep the straight step.
void keep_in_order(const double* parameters, const double* step, std::size_t count,
                   const bool* linear, double* moved);

/// Writes record i of the columns, standardised, to row `place[i]`, or nowhere if that is negative.
void gather_rows(const std::vector<fit::ScaledColumn>& columns, const std::int64_t* place,
                 std::size_t n, double* rows, std::size_t width);

}  // namespace stablelik::ordinal_fit
