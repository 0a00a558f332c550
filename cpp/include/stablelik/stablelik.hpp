// The scalar functions. They need only the standard library, are noexcept, allocate nothing, and
// return NaN outside their domain.
#pragma once

#include "stablelik/hide_macros.inc"

#include "stablelik/links/links.hpp"
#include "stablelik/math/log_exp.hpp"
#include "stablelik/math/normal_quantile.hpp"
#include "stablelik/math/xlogy.hpp"
#include "stablelik/scalar/censored.hpp"
#include "stablelik/scalar/counts.hpp"
#include "stablelik/scalar/ordinal.hpp"
#include "stablelik/scalar/residuals.hpp"
#include "stablelik/version.hpp"

#include "stablelik/restore_macros.inc"

namespace stablelik {

using STABLELIK_TARGET::erfcx, STABLELIK_TARGET::ndtr, STABLELIK_TARGET::log_ndtr,
    STABLELIK_TARGET::inverse_mills, STABLELIK_TARGET::ndtri, STABLELIK_TARGET::ndtri_exp;
using STABLELIK_TARGET::exp, STABLELIK_TARGET::expm1, STABLELIK_TARGET::expm1_kahan,
    STABLELIK_TARGET::log, STABLELIK_TARGET::log1p, STABLELIK_TARGET::log1pexp,
    STABLELIK_TARGET::log1mexp, STABLELIK_TARGET::logdiffexp;
using STABLELIK_TARGET::xlogy, STABLELIK_TARGET::xlog1py, STABLELIK_TARGET::log1pmx,
    STABLELIK_TARGET::log_binom;

using STABLELIK_TARGET::cdf, STABLELIK_TARGET::sf, STABLELIK_TARGET::logcdf,
    STABLELIK_TARGET::logsf, STABLELIK_TARGET::pdf, STABLELIK_TARGET::logpdf, STABLELIK_TARGET::ppf;
using STABLELIK_TARGET::cell, STABLELIK_TARGET::log_cell, STABLELIK_TARGET::cell_derivatives,
    STABLELIK_TARGET::CellDerivatives;
using STABLELIK_TARGET::Logit, STABLELIK_TARGET::Probit, STABLELIK_TARGET::Loglog,
    STABLELIK_TARGET::Cloglog, STABLELIK_TARGET::Cauchit;

namespace binomial = STABLELIK_TARGET::binomial;
namespace poisson = STABLELIK_TARGET::poisson;
using STABLELIK_TARGET::Normal, STABLELIK_TARGET::Logistic, STABLELIK_TARGET::Lognormal,
    STABLELIK_TARGET::Loglogistic, STABLELIK_TARGET::Weibull, STABLELIK_TARGET::FromEta;
namespace censored = STABLELIK_TARGET::censored;
namespace residuals = STABLELIK_TARGET::residuals;
namespace ordinal = STABLELIK_TARGET::ordinal;

}  // namespace stablelik
