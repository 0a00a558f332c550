#include "ordinal_groups.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include "ordinal_adaptation.hpp"
#include "ordinal_terms.hpp"
#include "tasks.hpp"

namespace stablelik::ordinal_fit {
namespace {

using STABLELIK_TARGET::prefetch_address;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kRecordsPerTask = 2048;
constexpr int kMaxModeSteps = 200;
constexpr double kModeTolerance = 1e-11;

// A log cell is smooth on a scale of 1 in a shift, however narrow the cell. Five-point differences
// of the kernel's second derivatives at this spacing give the third and fourth to about 1e-10.
constexpr double kSpacing = 0x1p-8;
constexpr std::array<double, 5> kStencil = {0, kSpacing, -kSpacing, 2 * kSpacing, -2 * kSpacing};

/// The first group of each run of whole groups with at most `n_records` records (or one group).
std::vector<std::size_t> split_groups(const Groups& groups, std::size_t begin, std::size_t end,
                                      std::size_t n_records) {
  std::vector<std::size_t> bounds = {begin};
  for (std::size_t g = begin + 1; g < end; ++g) {
    if (static_cast<std::size_t>(groups.starts[g + 1] - groups.starts[bounds.back()]) > n_records) {
      bounds.push_back(g);
    }
  }
  bounds.push_back(end);
  return bounds;
}

/// Newton's method for h'(v) = 0, kept within a bracket and a trust radius.
struct ModeSearch {
  double low = -kInfinity;
  double high = kInfinity;
  double radius = 2;  ///< in units of the linear predictor
  double scale = 1;

  /// Moves `v` towards the mode, or returns true if it is there.
  bool step(double sigma, double first, double second, double& v) {
    const double slope = sigma * first - v;
    const double curvature = 1 - sigma * sigma * second;
    (slope > 0 ? low : high) = v;
    double move = slope / curvature;
    if (curvature > 0 && std::isfinite(curvature)) {
      scale = 1 / std::sqrt(curvature);
      const double tolerance = kModeTolerance * scale + 1e-15 * std::abs(v);
      if (std::abs(move) <= tolerance || high - low <= tolerance) return true;
    } else {
      move = std::copysign(kInfinity, slope);
    }
    if (std::abs(sigma * move) > radius) {
      move = std::copysign(radius / sigma, move);
      radius *= 2;
    }
    v = low < v + move && v + move < high ? v + move : (low + high) / 2;
    return false;
  }
};

/// Integrates a batch of whole groups at a time, so that small groups still fill the registers.
class Integrator {
 public:
  Integrator(const OrdinalRecords& records, const Kernel& kernel, Cells cells, const Groups& groups,
             const Rule& rule, double sigma, const Integration& out)
      : records_(records),
        kernel_(kernel),
        cells_(cells),
        groups_(groups),
        rule_(rule),
        sigma_(sigma),
        out_(out),
        nodes_(rule.size) {}

  bool integrate_batch(std::size_t first_group, std::size_t end_group) {
    load(first_group, end_group);
    if (!find_modes()) return false;
    for (std::size_t point = 1; point < kStencil.size(); ++point) {
      evaluate(point, [&](std::size_t g) { return sigma_ * mode(g) + kStencil[point]; });
    }
    for (std::size_t k = 0; k < rule_.size; ++k) {
      if (node_point(k) == 0) continue;
      evaluate(node_point(k), [&](std::size_t g) {
        return sigma_ * (mode(g) + searches_[g].scale * rule_.nodes[k]);
      });
    }
    for (std::size_t g = 0; g < searches_.size(); ++g) {
      if (!finish_group(g)) return false;
    }
    return true;
  }

 private:
  // The workspace has a column for each of these, then the value and terms at each point.
  enum Column : std::uint8_t {
    kLower,
    kUpper,
    kWidth,
    kWeight,
    kShiftedLower,
    kShiftedUpper,
    kInputCount,
  };
  static constexpr std::size_t kValue = kTermCount;

  double* column(std::size_t index) { return workspace_.get() + index * stride_; }
  double* field(std::size_t point, std::size_t term) {
    return column(kInputCount + point * (kTermCount + 1) + term);
  }
  [[nodiscard]] std::size_t node_point(std::size_t k) const {
    return rule_.nodes[k] == 0 ? 0 : kStencil.size() + k;
  }
  [[nodiscard]] std::size_t begin_of(std::size_t g) const {
    return static_cast<std::size_t>(groups_.starts[first_group_ + g]) - first_member_;
  }
  [[nodiscard]] double& mode(std::size_t g) const { return out_.modes[first_group_ + g]; }

  void load(std::size_t first_group, std::size_t end_group) {
    first_group_ = first_group;
    first_member_ = static_cast<std::size_t>(groups_.starts[first_group]);
    searches_.assign(end_group - first_group, {});
    count_ = begin_of(searches_.size());
    stride_ = padded_for_kernel(count_) + 8;  // not a power of two, which would defeat the cache
    const std::size_t size =
        stride_ * (kInputCount + (kStencil.size() + rule_.size) * (kTermCount + 1));
    if (capacity_ < size) {
      workspace_.reset(new double[size]);  // Zeroing a large group's could not be interrupted.
      capacity_ = size;
    }
    for (std::size_t j = 0; j < count_; ++j) {
      const auto i = static_cast<std::size_t>(groups_.members[first_member_ + j]);
      column(kLower)[j] = cells_.lower[i];
      column(kUpper)[j] = cells_.upper[i];
      column(kWidth)[j] = cells_.width[i];
      if (records_.weights != nullptr) column(kWeight)[j] = records_.weights[i];
    }
  }

  /// Fills one point's columns, with the cells of group g shifted by shift_of(g).
  template <class Shift>
  bool evaluate(std::size_t point, Shift shift_of) {
    for (std::size_t g = 0; g < searches_.size(); ++g) {
      const double shift = shift_of(g);
      for (std::size_t j = begin_of(g), end = begin_of(g + 1); j < end; ++j) {
        column(kShiftedLower)[j] = column(kLower)[j] + shift;
        column(kShiftedUpper)[j] = column(kUpper)[j] + shift;
      }
    }
    for (std::size_t j = 0; j < count_; j += kTermBlock) {
      fit::checkpoint(kTermBlock * kTermCount);
      TermColumns terms;
      for (std::size_t term = 0; term < kTermCount; ++term) terms[term] = field(point, term) + j;
      const Cells cells = {column(kShiftedLower) + j, column(kShiftedUpper) + j,
                           column(kWidth) + j};
      const double* weights = records_.weights == nullptr ? nullptr : column(kWeight) + j;
      if (!evaluate_terms(kernel_, cells, weights, std::min(kTermBlock, count_ - j),
                          field(point, kValue) + j, terms)) {
        return false;
      }
    }
    return true;
  }

  /// A group's log-likelihood and its first two derivatives, given the intercept of a point.
  QuadratureNode sum_group(std::size_t point, std::size_t g) {
    QuadratureNode sums = {};
    for (std::size_t j = begin_of(g), end = begin_of(g + 1); j < end; ++j) {
      sums.value += field(point, kValue)[j];
      sums.first += field(point, kDShift)[j];
      sums.second -= field(point, kLowerGround)[j] + field(point, kUpperGround)[j];
    }
    return sums;
  }

  /// Leaves the terms at the modes in point 0.
  bool find_modes() {
    for (int step = 0; step < kMaxModeSteps; ++step) {
      if (!evaluate(0, [&](std::size_t g) { return sigma_ * mode(g); })) return false;
      bool found_all = true;
      for (std::size_t g = 0; g < searches_.size(); ++g) {
        const QuadratureNode sums = sum_group(0, g);
        found_all &= searches_[g].step(sigma_, sums.first, sums.second, mode(g));
      }
      if (found_all) return true;
    }
    return false;
  }

  /// A term's first and second derivatives in a shift, at the mode.
  std::array<double, 2> differences(std::size_t term, std::size_t j) {
    std::array<double, 4> rise;
    for (std::size_t i = 0; i < 4; ++i) rise[i] = field(i + 1, term)[j] - field(0, term)[j];
    return {(8 * (rise[0] - rise[1]) - (rise[2] - rise[3])) * (1 / (12 * kSpacing)),
            (16 * (rise[0] + rise[1]) - (rise[2] + rise[3])) * (1 / (12 * kSpacing * kSpacing))};
  }

  bool finish_group(std::size_t g) {
    const std::size_t begin = begin_of(g);
    const std::size_t end = begin_of(g + 1);
    const QuadratureNode at_mode = sum_group(0, g);
    std::array<double, 4> derivatives = {at_mode.first, at_mode.second, 0, 0};
    for (std::size_t j = begin; j < end; ++j) {
      for (const Term ground : {kLowerGround, kUpperGround}) {
        const auto [first, second] = differences(ground, j);
        derivatives[2] -= first;
        derivatives[3] -= second;
      }
    }
    for (std::size_t k = 0; k < rule_.size; ++k) nodes_[k] = sum_group(node_point(k), g);
    const Adaptation group = adapt(rule_, sigma_, mode(g), searches_[g].scale, derivatives, nodes_);
    double* totals = out_.totals + 3 * (first_group_ + g);
    totals[0] = group.value;
    totals[1] = group.d_sigma;
    totals[2] = group.d2_sigma;
    if (!std::isfinite(group.value + group.d2_sigma)) return false;

    live_nodes_.clear();
    for (std::size_t k = 0; k < rule_.size; ++k) {
      const QuadratureNode& node = nodes_[k];
      if (node.share > 0)
        live_nodes_.push_back({node, field(node_point(k), 0), std::sqrt(node.share)});
    }
    for (std::size_t j = begin; j < end; ++j) {
      if ((j - begin) % kTermBlock == kTermBlock - 1) fit::checkpoint(kTermBlock * rule_.size);
      finish_record(group, j);
    }
    return true;
  }

  void finish_record(const Adaptation& group, std::size_t j) {
    std::array<double, kTermCount> terms = {};
    for (const LiveNode& live : live_nodes_) {
      for (std::size_t term = 0; term < kTermCount; ++term) {
        terms[term] += live.node.share * live.fields[term * stride_ + j];
      }
    }
    const std::size_t member = first_member_ + j;
    const Coupling& coupling = out_.coupling;
    const End lower = finish_end(group, j, kDLower, kLowerGround, terms[kDLower],
                                 coupling.lower + member * coupling.width);
    const End upper = finish_end(group, j, kDUpper, kUpperGround, terms[kDUpper],
                                 coupling.upper + member * coupling.width);
    const auto [link_first, link_second] = differences(kLink, j);
    terms[kDLower] += lower.slope;
    terms[kDUpper] += upper.slope;
    terms[kDShift] += lower.slope + upper.slope;
    terms[kLink] += group.first_multiplier * link_first + group.second_multiplier * link_second;
    terms[kLowerGround] += lower.ground;
    terms[kUpperGround] += upper.ground;

    const auto i = static_cast<std::size_t>(groups_.members[member]);
    const std::size_t n = records_.size;
    for (std::size_t term = 0; term < kTermCount; ++term) out_.terms[term * n + i] = terms[term];
    for (std::size_t term = kLink; term < kTermCount; ++term) {
      coupling.reflected[3 * member + (term - kLink)] = terms[term] - std::abs(terms[term]);
    }
    out_.sigma_cross[kDLower * n + i] = lower.sigma_cross;
    out_.sigma_cross[kDUpper * n + i] = upper.sigma_cross;
    out_.sigma_cross[kDShift * n + i] = lower.sigma_cross + upper.sigma_cross;
  }

  /// What the constraints add to an end's slope and ground, and its slope's derivative in σ.
  struct End {
    double slope, ground, sigma_cross;
  };

  /// Also writes the end's row of factors: dμ/dθ, its partner, ds/dθ, its partner, then each
  /// node's centred score.
  End finish_end(const Adaptation& group, std::size_t j, Term slope, Term ground, double mean_slope,
                 double* factors) {
    const auto [ground_first, ground_second] = differences(ground, j);
    const Triple at_mode = {-field(0, ground)[j], -ground_first, -ground_second};
    Triple cross = {dot(group.cross[kSigma], at_mode), dot(group.cross[kMode], at_mode),
                    dot(group.cross[kScale], at_mode)};
    double* node_factor = factors + kMovementFactors;
    for (const LiveNode& live : live_nodes_) {
      const double centred = live.fields[slope * stride_ + j] - mean_slope;
      const double rate = -live.fields[ground * stride_ + j];
      for (std::size_t i = 0; i < 3; ++i) {
        cross[i] += live.node.share * (centred * live.node.score[i] + rate * live.node.motion[i]);
      }
      *node_factor++ = live.root_share * centred;
    }
    std::fill(node_factor, factors + out_.coupling.width, 0.0);

    const Triple moved = {0, dot(group.mode_motion, at_mode), dot(group.scale_motion, at_mode)};
    const Triple response = {dot(group.hessian[kSigma], moved), dot(group.hessian[kMode], moved),
                             dot(group.hessian[kScale], moved)};
    factors[0] = moved[kMode];
    factors[1] = cross[kMode] + response[kMode] / 2;
    factors[2] = moved[kScale];
    factors[3] = cross[kScale] + response[kScale] / 2;
    return {group.first_multiplier * at_mode[0] + group.second_multiplier * at_mode[1],
            group.first_multiplier * ground_first + group.second_multiplier * ground_second,
            dot(cross, group.sigma_motion) + dot(response, group.sigma_motion)};
  }

  struct LiveNode {
    QuadratureNode node;
    const double* fields;
    double root_share;
  };

  const OrdinalRecords& records_;
  const Kernel& kernel_;
  Cells cells_;
  const Groups& groups_;
  const Rule& rule_;
  double sigma_;
  const Integration& out_;

  std::size_t first_group_ = 0;
  std::size_t first_member_ = 0;
  std::size_t count_ = 0;
  std::size_t stride_ = 0;
  std::size_t capacity_ = 0;
  std::unique_ptr<double[]> workspace_;
  std::vector<ModeSearch> searches_;
  std::vector<QuadratureNode> nodes_;
  std::vector<LiveNode> live_nodes_;
};

}  // namespace

bool integrate(const OrdinalRecords& records, const Kernel& second_order, Cells cells,
               const Groups& groups, const Rule& rule, double sigma, const Integration& out) {
  const std::vector<std::size_t> tasks = split_groups(groups, 0, groups.size, kRecordsPerTask);
  std::atomic<bool> valid = true;
  fit::run_tasks(tasks.size() - 1, [&](std::size_t task) {
    Integrator integrator(records, second_order, cells, groups, rule, sigma, out);
    const auto batches = split_groups(groups, tasks[task], tasks[task + 1], kTermBlock);
    for (std::size_t batch = 0; batch + 1 < batches.size() && valid; ++batch) {
      if (!integrator.integrate_batch(batches[batch], batches[batch + 1])) valid = false;
    }
  });
  return valid;
}

void apply_coupling(const RowRoutines& routines, const Groups& groups, const Coupling& coupling,
                    Cells movements, double* slopes) {
  const auto n = static_cast<std::size_t>(groups.starts[groups.size]);
  const std::vector<std::size_t> tasks = split_groups(groups, 0, groups.size, kRecordsPerTask);
  constexpr std::size_t kAhead = 32;
  const auto work = [&](std::size_t task) {
    const auto begin = static_cast<std::size_t>(groups.starts[tasks[task]]);
    const std::size_t size = static_cast<std::size_t>(groups.starts[tasks[task + 1]]) - begin;
    const std::int64_t* members = groups.members + begin;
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
           k += fit::kLine) {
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
  fit::run_tasks(tasks.size() - 1, work, n > 8 * kRecordsPerTask);
}

}  // namespace stablelik::ordinal_fit
