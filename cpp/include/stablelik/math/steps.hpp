// A function of one argument in two steps: a struct over the lane type, in which prepare(x) starts
// the work and finish(x) returns the result, a number or a Curve. One that some numbers take to NaN
// has a member `partial`.
//
// Array loops prepare one pack ahead. The processor then has other work while a table's row numbers
// reach the general registers, or while an exponential is on its way to a logarithm.
#pragma once

#include <type_traits>

#include "stablelik/math/curve.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class Function, class V>
STABLELIK_INLINE auto in_two_steps(const V& x) noexcept {
  Function function;
  function.prepare(x);
  return function.finish(x);
}

/// A base for a function that leaves all its work to `finish`.
struct OneStep {
  template <class V>
  STABLELIK_INLINE void prepare(const V&) noexcept {}
};

/// The catalogue's word for a function that array loops call as it is.
template <class V>
using Plain = void;

/// f(-x)
template <class Function>
struct Mirrored : Function {
  template <class V>
  STABLELIK_INLINE void prepare(const V& x) noexcept {
    Function::prepare(V(-x));
  }
  template <class V>
  STABLELIK_INLINE auto finish(const V& x) const noexcept {
    const auto result = Function::finish(V(-x));
    if constexpr (std::is_same_v<decltype(result), const V>) {
      return result;
    } else {
      return mirrored(result);
    }
  }
};

}  // namespace stablelik::STABLELIK_TARGET
