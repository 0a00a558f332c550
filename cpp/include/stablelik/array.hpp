// The vectorised, threaded loops over arrays. They need xsimd, use the instruction set that the
// file is compiled for, and use OpenMP if it is compiled with it.
#pragma once

#include "stablelik/hide_macros.inc"

#include "stablelik/array/calls/families.hpp"
#include "stablelik/array/calls/functions.hpp"
#include "stablelik/array/calls/ordinal.hpp"
#include "stablelik/array/calls/residuals.hpp"
#include "stablelik/stablelik.hpp"

#include "stablelik/restore_macros.inc"

namespace stablelik {

namespace array = STABLELIK_TARGET::array;
using STABLELIK_TARGET::get_num_threads, STABLELIK_TARGET::set_num_threads;

}  // namespace stablelik
