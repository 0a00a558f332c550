// Random intercepts by adaptive Gauss-Hermite quadrature, with the gradient and Hessian of that
// approximation itself: they allow for the nodes moving with the parameters.
//
// A group's intercept is σv, with v standard normal, so that nothing is singular at σ = 0. With
// h(v) = Σ log cell(σv) - v²/2, its mode μ and s = (-h''(μ))^(-1/2), the group contributes
//   log s + log Σ_k W_k exp h(μ + s x_k).
// Its Hessian has two parts. One is a sum of per-record terms, of the same form as in a fit without
// groups. The other has rank at most nodes + 4: the posterior covariance of the group's score, and
// the movements of μ and s.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../registry.hpp"
#include "ordinal_records.hpp"
#include "row_routines.hpp"

namespace stablelik::ordinal_fit {

/// Group g holds the records members[starts[g]..starts[g + 1]).
struct Groups {
  std::size_t size;
  const std::int64_t* starts;
  const std::int64_t* members;
};

/// Nodes x_k and log W_k, for integrals of exp h(x) dx / √(2π).
struct Rule {
  std::size_t size;
  const double* nodes;
  const double* log_weights;
};

/// The part of the information that accumulate_known leaves out when it reflects the terms.
/// Records are in the order of `members`.
struct Coupling {
  std::size_t width;  ///< factor_width(nodes)
  double* lower;      ///< a row per record: each low-rank factor's slope in the lower end
  double* upper;      ///< the same for the upper end
  double* reflected;  ///< a row per record: what reflection took from its link and two grounds
};

constexpr std::size_t kMovementFactors = 4;

constexpr std::size_t factor_width(std::size_t n_nodes) {
  return (kMovementFactors + n_nodes + kRowPadding - 1) / kRowPadding * kRowPadding;
}

struct Integration {
  double* modes;        ///< μ of each group; read as the start of the search
  double* terms;        ///< for accumulate_known
  double* sigma_cross;  ///< the slopes' derivatives in σ, laid out as the first three terms
  double* totals;       ///< a row per group: its log-likelihood, and two derivatives in σ
  Coupling coupling;
};

/// `cells` are those of all the records, at a random intercept of 0. Returns false if the
/// likelihood is 0 or a mode cannot be found.
bool integrate(const OrdinalRecords& records, const Kernel& second_order, Cells cells,
               const Groups& groups, const Rule& rule, double sigma, const Integration& out);

/// The coupling times a movement of the records' ends, as the three rows of slopes that
/// accumulate_known turns into a vector of parameters.
void apply_coupling(const RowRoutines& routines, const Groups& groups, const Coupling& coupling,
                    Cells movements, double* slopes);

}  // namespace stablelik::ordinal_fit
