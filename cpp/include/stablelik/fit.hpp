// The passes of the fits: each gives a log-likelihood with its gradient and information. They need
// xsimd, and use OpenMP if the file is compiled with it. The Newton iteration is the caller's.
#pragma once

#include "stablelik/hide_macros.inc"

#include "stablelik/fit/censored.hpp"
#include "stablelik/fit/column_routines.hpp"
#include "stablelik/fit/ordinal_groups.hpp"
#include "stablelik/fit/ordinal_pass.hpp"
#include "stablelik/fit/regression_groups.hpp"
#include "stablelik/fit/row_routines.hpp"
#include "stablelik/fit/skyline.hpp"

#include "stablelik/restore_macros.inc"

namespace stablelik::STABLELIK_TARGET::fit {

/// Those of the instruction set that the file is compiled for.
inline constexpr Routines routines{by_column::routines, by_row::routines};

}  // namespace stablelik::STABLELIK_TARGET::fit

namespace stablelik {

namespace fit = STABLELIK_TARGET::fit;

}  // namespace stablelik
