// An ordinal case gives the intercepts at its lower and upper ends; an infinite one is an open end.
#pragma once

#include <cmath>

#include "adapter.hpp"

namespace calls {

inline adapter::Column intercepts_of(const adapter::Column& x) {
  if (std::isinf(x[0])) return {x[1]};
  if (std::isinf(x[1])) return {x[0]};
  return {x[1], x[0]};
}

inline int level_of(const adapter::Column& x) { return std::isinf(x[1]) ? 0 : 1; }

}  // namespace calls
