// One threaded pass over the records of an ordinal fit: log-likelihood, gradient and information.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "../registry.hpp"
#include "ordinal_records.hpp"

namespace stablelik::ordinal_fit {

/// A thread's share of the records. It adds straight into the rows of the intercepts that it is the
/// first to use. Those that earlier shares use too, and the open ends, get spare rows.
struct Share {
  std::size_t begin;
  std::size_t end;
  std::int32_t first_shared;
  std::int32_t first_own;
  std::int32_t spare;  ///< the row for open ends; the rows for shared intercepts follow it
};

struct Schedule {
  std::vector<Share> shares;
  std::size_t n_rows;  ///< the intercepts and the spare rows
};

Schedule make_schedule(const OrdinalRecords& records, std::size_t n_threads);

/// Where a pass leaves its sums. Arrays start as zeros, and the first four have `n_rows` rows.
/// With free effects, let r be the node size and w the width of z; otherwise both are 1.
struct Sums {
  double* node_gradient;    ///< w numbers a row
  double* ground;           ///< r × w a row; null asks for the gradient alone
  double* link;             ///< r × w a row, between this intercept and the next
  double* border;           ///< r × border_width a row
  double* border_gradient;  ///< border_width
  double* corner;           ///< border_width², of which the lower triangle is meaningful
  double* record_links;     ///< each record's link, for those that skip intercepts; or null
};

/// Changes to each record's curvature that make the information positive definite.
struct Damping {
  bool reflect = false;  ///< make links and grounds positive, and bend straight tails
  double ridge = 0;      ///< added to each ground, for a unit of weight
};

/// Sums the terms at `parameters`. Returns the log-likelihood, or -inf where a width is negative.
double accumulate(const OrdinalRecords& records, const Schedule& schedule,
                  const Kernel& second_order, const double* parameters, Damping damping,
                  const Sums& sums);

/// Sums terms that are already known, stored as a row of `records.size` numbers for each Term.
/// The gradient alone needs only the slopes.
void accumulate_known(const OrdinalRecords& records, const Schedule& schedule, const double* terms,
                      Damping damping, const Sums& sums);

}  // namespace stablelik::ordinal_fit
