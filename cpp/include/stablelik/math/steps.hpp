// A function of one argument in two steps: a struct over the lane type, in which prepare(x) starts
// the work and finish(x) returns the result. One that some numbers take to NaN has a member
// `partial`.
//
// Array loops prepare one pack ahead. The processor then has other work while a table's row numbers
// reach the general registers, or while an exponential is on its way to a logarithm.
#pragma once

#include "stablelik/simd/lane.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class Function, class V>
STABLELIK_INLINE V in_two_steps(const V& x) noexcept {
  Function function;
  function.prepare(x);
  return function.finish(x);
}

}  // namespace stablelik::STABLELIK_TARGET
