// An ordinal fit's random intercepts. The low-rank part of its information joins every level that a
// group touches, so it is kept as factors, and only ever multiplied by.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stablelik/fit/integrator.hpp"
#include "stablelik/fit/ordinal_terms.hpp"

namespace stablelik::STABLELIK_TARGET::fit::ordinal {

inline constexpr std::size_t kRecordsPerTask = 2048;

/// The part of the information that accumulate_known leaves out when it reflects the terms.
/// Records are in the order of `members`.
struct Coupling {
  std::size_t width;  ///< factor_width(nodes)
  double* lower;      ///< a row per record: each low-rank factor's slope in the lower end
  double* upper;      ///< the same for the upper end
  double* reflected;  ///< a row per record: what reflection took from its edge and two row sums
};

struct Integration {
  double* modes;  ///< μ of each group; read as the start of the search
  GroupTotal* totals;
  double* terms;        ///< for accumulate_known
  double* sigma_cross;  ///< the slopes' derivatives in σ, laid out as the first three terms
  Coupling coupling;
};

/// The Integrator's model. A log cell is smooth on a scale of 1 in a shift, however narrow it is.
class ShiftedCells {
 public:
  static constexpr std::size_t kTerms = kTermCount, kArguments = 2, kShifted = 2;
  static constexpr std::array<std::size_t, 2> kSlopes{kDLower, kDUpper},
      kCurvatures{kLowerRowSum, kUpperRowSum};
  static constexpr std::size_t kShiftSlope = kDShift, kJoint = kEdge;
  static constexpr bool kAlwaysValues = true;

  ShiftedCells(const OrdinalRecords& records, const Kernel& kernel, Cells cells,
               const std::int64_t* members, const Integration& out)
      : records_(records), kernel_(kernel), cells_(cells), members_(members), out_(out) {}

  static double smoothness() { return 1; }

  void load(std::size_t first, std::size_t count) {
    first_ = first;
    for (std::vector<double>* column : {&lower_, &upper_, &width_, &weights_})
      column->resize(padded_for_kernel(count));
    for (std::size_t j = 0; j < count; ++j) {
      const std::int64_t i = members_[first + j];
      lower_[j] = cells_.lower[i];
      upper_[j] = cells_.upper[i];
      width_[j] = cells_.width[i];
      if (records_.weights != nullptr) weights_[j] = records_.weights[i];
    }
  }

  bool evaluate(std::size_t j, std::size_t count, const double* shifts, double* values,
                const TermColumns& terms, bool) {
    double lower[kTermBlock], upper[kTermBlock];
    for (std::size_t k = 0; k < count; ++k) {
      lower[k] = lower_[j + k] + shifts[k];
      upper[k] = upper_[j + k] + shifts[k];
    }
    const double* weights = records_.weights == nullptr ? nullptr : &weights_[j];
    return evaluate_terms(kernel_, {lower, upper, &width_[j]}, weights, count, values, terms);
  }

  [[nodiscard]] double* factors(std::size_t end, std::size_t j) const {
    const Coupling& coupling = out_.coupling;
    return (end == 0 ? coupling.lower : coupling.upper) + (first_ + j) * coupling.width;
  }

  void keep(std::size_t j, const std::array<double, kTerms>& terms,
            std::array<double, 2> crosses) const {
    const auto i = static_cast<std::size_t>(members_[first_ + j]);
    const std::size_t n = records_.size;
    for (std::size_t term = 0; term < kTerms; ++term) out_.terms[term * n + i] = terms[term];
    for (std::size_t term = kEdge; term < kTerms; ++term) {
      out_.coupling.reflected[3 * (first_ + j) + (term - kEdge)] =
          terms[term] - std::abs(terms[term]);
    }
    out_.sigma_cross[kDLower * n + i] = crosses[0];
    out_.sigma_cross[kDUpper * n + i] = crosses[1];
    out_.sigma_cross[kDShift * n + i] = crosses[0] + crosses[1];
  }

 private:
  const OrdinalRecords& records_;
  const Kernel& kernel_;
  Cells cells_;
  const std::int64_t* members_;
  const Integration& out_;
  std::size_t first_ = 0;
  std::vector<double> lower_, upper_, width_, weights_;
};

/// `cells` are those of all the records, at a random intercept of 0, and `members` lists the
/// records group by group. Returns false if the likelihood is 0 or a mode cannot be found.
inline bool integrate(const OrdinalRecords& records, const Kernel& second_order, Cells cells,
                      const Groups& groups, const std::int64_t* members, const Rule& rule,
                      double sigma, const Integration& out) {
  const std::vector<std::size_t> tasks = split_groups(groups, 0, groups.size, kRecordsPerTask);
  std::atomic<bool> valid = true;
  run_tasks(tasks.size() - 1, [&](std::size_t task) {
    ShiftedCells model(records, second_order, cells, members, out);
    Integrator integrator(model, groups, rule, sigma, out.modes);
    const auto batches = split_groups(groups, tasks[task], tasks[task + 1], kTermBlock);
    for (std::size_t batch = 0; batch + 1 < batches.size() && valid; ++batch) {
      const std::size_t first = batches[batch];
      if (!integrator.integrate(first, batches[batch + 1], out.totals + first)) valid = false;
    }
  });
  return valid;
}

/// The coupling times a movement of the records' ends, as the three rows of slopes that
/// accumulate_known turns into a vector of parameters.
inline void apply_coupling(const RowRoutines& routines, const Groups& groups,
                           const std::int64_t* all_members, const Coupling& coupling,
                           Cells movements, double* slopes) {
  const auto n = groups.start(groups.size);
  const std::vector<std::size_t> tasks = split_groups(groups, 0, groups.size, kRecordsPerTask);
  constexpr std::size_t kAhead = 32;
  const auto work = [&](std::size_t task) {
    const auto begin = groups.start(tasks[task]);
    const std::size_t size = groups.start(tasks[task + 1]) - begin;
    const std::int64_t* members = all_members + begin;
    // Members lie anywhere among the records. Reading and writing them in loops of their own lets
    // the waits for memory overlap.
    std::vector<double> storage(4 * size + coupling.width);
    double* lower = storage.data();
    double* upper = lower + size;
    double* lower_pull = upper + size;
    double* upper_pull = lower_pull + size;
    double* loadings = upper_pull + size;
    for (std::size_t j = 0; j < size; ++j) {
      lower[j] = movements.lower[members[j]];
      upper[j] = movements.upper[members[j]];
    }

    for (std::size_t g = tasks[task], j = 0; g < tasks[task + 1]; ++g) {
      const auto count = static_cast<std::size_t>(groups.starts[g + 1] - groups.starts[g]);
      const Rows lower_factors = rows_from({coupling.lower, coupling.width}, begin + j);
      const Rows upper_factors = rows_from({coupling.upper, coupling.width}, begin + j);
      const std::size_t last = std::min(begin + j + std::min(count, kAhead) + kAhead, n);
      for (std::size_t k = (begin + j + kAhead) * coupling.width; k < last * coupling.width;
           k += kLine) {
        prefetch_address(coupling.lower + k);
        prefetch_address(coupling.upper + k);
      }
      std::fill_n(loadings, coupling.width, 0.0);
      routines.add_sum(lower_factors, lower + j, count, loadings);
      routines.add_sum(upper_factors, upper + j, count, loadings);
      std::swap(loadings[0], loadings[1]);
      std::swap(loadings[2], loadings[3]);
      routines.products(lower_factors, loadings, count, lower_pull + j);
      routines.products(upper_factors, loadings, count, upper_pull + j);
      j += count;
    }

    for (std::size_t j = 0; j < size; ++j) {
      const double* later = slopes + members[std::min(j + kAhead, size - 1)];
      for (const Term term : {kDLower, kDUpper, kDShift}) prefetch_address<true>(later + term * n);
      const auto i = static_cast<std::size_t>(members[j]);
      const double* reflected = coupling.reflected + 3 * (begin + j);
      const double stretch = reflected[0] * (upper[j] - lower[j]);
      const double on_lower = reflected[1] * lower[j] - lower_pull[j];
      const double on_upper = reflected[2] * upper[j] - upper_pull[j];
      slopes[kDLower * n + i] = on_lower - stretch;
      slopes[kDUpper * n + i] = on_upper + stretch;
      slopes[kDShift * n + i] = on_lower + on_upper;
    }
  };
  run_tasks(tasks.size() - 1, work, n > 8 * kRecordsPerTask);
}

}  // namespace stablelik::STABLELIK_TARGET::fit::ordinal
