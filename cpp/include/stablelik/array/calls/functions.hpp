// The elementwise functions and the cells, over arrays. A result outside the domain is NaN, and
// `out` may be one of the inputs.
#pragma once

#include "stablelik/array/calls/call.hpp"
#include "stablelik/array/cell_kernels.hpp"
#include "stablelik/links/links.hpp"
#include "stablelik/math/log1pmx.hpp"
#include "stablelik/math/log_binom.hpp"
#include "stablelik/math/log_exp.hpp"
#include "stablelik/math/normal_quantile.hpp"
#include "stablelik/math/xlogy.hpp"

namespace stablelik::STABLELIK_TARGET::array {

// Each is a template, so that a program compiles only the kernels that it calls.
#define STABLELIK_UNARY(name)                                        \
  template <class V = Pack>                                          \
  void name(std::size_t n, Input x, double* out) noexcept {          \
    apply(unary_kernel<STABLELIK_TARGET::name<V>>(), n, {x}, {out}); \
  }
#define STABLELIK_TWO_STEPS(name, Function)                 \
  template <class V = Pack>                                 \
  void name(std::size_t n, Input x, double* out) noexcept { \
    apply(two_step_kernel<Function<V>>(), n, {x}, {out});   \
  }
#define STABLELIK_BINARY(name)                                                 \
  template <class V = Pack>                                                    \
  void name(std::size_t n, const Input(&arguments)[2], double* out) noexcept { \
    apply(binary_kernel<STABLELIK_TARGET::name<V>>(), n, arguments, {out});    \
  }
#define STABLELIK_OF_LINK(name, ...)                                              \
  template <class Link>                                                           \
  void name(std::size_t n, Input x, double* out) noexcept {                       \
    apply(two_step_kernel<typename Link::template __VA_ARGS__>(), n, {x}, {out}); \
  }

STABLELIK_UNARY(erfcx)
STABLELIK_TWO_STEPS(ndtr, Ndtr)
STABLELIK_TWO_STEPS(log_ndtr, LogNdtr)
STABLELIK_TWO_STEPS(inverse_mills, InverseMills)
STABLELIK_TWO_STEPS(ndtri, Ndtri)
STABLELIK_TWO_STEPS(ndtri_exp, NdtriExp)
STABLELIK_UNARY(expm1)
STABLELIK_UNARY(expm1_kahan)
STABLELIK_TWO_STEPS(log1pexp, Log1pExp)
STABLELIK_TWO_STEPS(log1mexp, Log1mExp)
STABLELIK_TWO_STEPS(log1pmx, Log1pmx)
STABLELIK_BINARY(xlogy)
STABLELIK_BINARY(xlog1py)
STABLELIK_BINARY(log_binom)

STABLELIK_OF_LINK(cdf, Cdf<Pack>)
STABLELIK_OF_LINK(sf, Sf<Pack>)
STABLELIK_OF_LINK(logcdf, LogCdf<0, Pack>)
STABLELIK_OF_LINK(logsf, LogSf<0, Pack>)
STABLELIK_OF_LINK(pdf, Pdf<Pack>)
STABLELIK_OF_LINK(logpdf, LogPdf<0, Pack>)
STABLELIK_OF_LINK(ppf, Ppf<Pack>)

#undef STABLELIK_UNARY
#undef STABLELIK_TWO_STEPS
#undef STABLELIK_BINARY
#undef STABLELIK_OF_LINK

template <class V = Pack>
void logdiffexp(std::size_t n, const Input (&arguments)[2], double* out) noexcept {
  apply(binary_kernel_with<UsualLogDiffExp<V>, STABLELIK_TARGET::logdiffexp<V>>(), n, arguments,
        {out});
}

/// Where cell_derivatives writes each field. A null one is not wanted.
struct CellColumns {
  double *value{}, *d_lower{}, *d_upper{}, *d_shift{};
  double *d2_lower{}, *d2_upper{}, *d2_lower_upper{};
  double *d2_lower_shift{}, *d2_upper_shift{}, *d2_shift{};
};

/// `cells` is {lower, upper} or {lower, upper, width}, here and below.
template <class Link, int Order = 2, std::size_t Inputs>
void cell_derivatives(std::size_t n, const Input (&cells)[Inputs],
                      const CellColumns& out) noexcept {
  static_assert(Inputs == 2 || Inputs == 3, "give {lower, upper} or {lower, upper, width}");
  apply(cell_kernel<Link, Order, Inputs>(), n, cells,
        {out.value, out.d_lower, out.d_upper, out.d_shift, out.d2_lower, out.d2_upper,
         out.d2_lower_upper, out.d2_lower_shift, out.d2_upper_shift, out.d2_shift});
}

template <class Link, std::size_t Inputs>
void log_cell(std::size_t n, const Input (&cells)[Inputs], double* out) noexcept {
  cell_derivatives<Link, 0>(n, cells, {out});
}

template <class Link, std::size_t Inputs>
void cell(std::size_t n, const Input (&cells)[Inputs], double* out) noexcept {
  static_assert(Inputs == 2 || Inputs == 3, "give {lower, upper} or {lower, upper, width}");
  if constexpr (Inputs == 2) {
    apply(binary_kernel<STABLELIK_TARGET::cell<Link, Pack>>(), n, cells, {out});
  } else {
    apply(ternary_kernel<STABLELIK_TARGET::cell<Link, Pack>>(), n, cells, {out});
  }
}

}  // namespace stablelik::STABLELIK_TARGET::array
