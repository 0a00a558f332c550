// Random intercepts by adaptive Gauss-Hermite quadrature, with the gradient and Hessian of that
// approximation itself: they allow for the nodes moving with the parameters.
//
// A group's intercept is σv, with v standard normal, so that nothing is singular at σ = 0. With
// l its log-likelihood given the intercept, and h(v) = l(σv) - v²/2, its mode μ and s =
// (-h''(μ))^(-1/2), the group contributes
//   log s + log Σ_k W_k exp h(μ + s x_k).
// Its Hessian has two parts. One is a sum of per-record terms, of the same form as in a fit without
// groups. The other has rank at most nodes + 4: the posterior covariance of the group's score, and
// the movements of μ and s.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "stablelik/fit/quadrature.hpp"
#include "stablelik/fit/sorted_rows.hpp"

namespace stablelik::STABLELIK_TARGET::fit {

/// Group g holds the members starts[g]..starts[g + 1), of some list of the records.
struct Groups {
  std::size_t size;
  const std::int64_t* starts;

  [[nodiscard]] std::size_t start(std::size_t g) const {
    return static_cast<std::size_t>(starts[g]);
  }
};

/// The first group of each run of whole groups with at most `n_records` records (or one group).
inline std::vector<std::size_t> split_groups(const Groups& groups, std::size_t begin,
                                             std::size_t end, std::size_t n_records) {
  std::vector<std::size_t> bounds = {begin};
  for (std::size_t g = begin + 1; g < end; ++g) {
    if (groups.start(g + 1) - groups.start(bounds.back()) > n_records) bounds.push_back(g);
  }
  bounds.push_back(end);
  return bounds;
}

/// The low-rank part of a group's Hessian is F' J F. F has a row for each of dμ/dθ, its partner,
/// ds/dθ and its partner, which J swaps in pairs, and then one for each node's centred score. A
/// single node has none.
inline constexpr std::size_t kMovementFactors = 4;

constexpr std::size_t factor_width(std::size_t n_nodes) {
  const std::size_t count = kMovementFactors + (n_nodes > 1 ? n_nodes : 0);
  return (count + kRowPadding - 1) / kRowPadding * kRowPadding;
}

/// A group's log-likelihood, and its two derivatives in σ.
struct GroupTotal {
  double value, d_sigma, d2_sigma;
};

/// Newton's method for h'(v) = 0, kept within a bracket and a trust radius.
struct ModeSearch {
  double radius;  ///< in units of the linear predictor
  double low = -kInfinity;
  double high = kInfinity;
  double scale = 1;
  bool is_done = false;

  /// Moves `v` towards the mode, or returns true if it is there.
  bool step(double sigma, double first, double second, double& v) {
    const double slope = sigma * first - v;
    const double curvature = 1 - sigma * sigma * second;
    (slope > 0 ? low : high) = v;
    double move = slope / curvature;
    if (curvature > 0 && std::isfinite(curvature)) {
      scale = 1 / std::sqrt(curvature);
      const double tolerance = 1e-11 * scale + 1e-15 * std::abs(v);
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
///
/// A record has one or two arguments that the parameters act on: eta and a scale, or the two ends
/// of a cell. `Model` names its terms and computes them:
///   kTerms, kArguments     how many there are;
///   kSlopes, kCurvatures   the term that is the slope in each argument, and the one that is minus
///                          that slope's derivative in the intercept;
///   kShifted, kShiftSlope  the first so many arguments move with the intercept, and this term is
///                          the sum of their slopes;
///   kJoint                 with two arguments, the one other second derivative;
///   smoothness()           the change of intercept over which the terms change;
///   load(first, count)     takes a batch of members;
///   evaluate(j, count, shifts, values, terms, with_values), for up to kTermBlock from the j-th;
///   kAlwaysValues          whether that gives the values even unasked;
///   factors(argument, j)   where a record's row of F goes;
///   keep(j, terms, crosses), which takes its terms and its slopes' derivatives in σ.
template <class Model>
class Integrator {
 public:
  /// `modes` has each group's μ: a guess before its batch, and the mode after.
  Integrator(Model& model, const Groups& groups, const Rule& rule, double sigma, double* modes)
      : model_(model),
        groups_(groups),
        rule_(rule),
        sigma_(sigma),
        modes_(modes),
        nodes_(rule.size) {}

  /// Returns false if the likelihood is 0 or a mode cannot be found.
  bool integrate(std::size_t first_group, std::size_t end_group, GroupTotal* totals) {
    load(first_group, end_group);
    if (!find_modes()) return false;
    for (std::size_t point = 1; point < kStencil.size(); ++point) {
      evaluate(point, false,
               [&](std::size_t g) { return sigma_ * mode(g) + spacing_ * kStencil[point]; });
    }
    for (std::size_t k = 0; k < rule_.size; ++k) {
      if (node_point(k) == 0 && Model::kAlwaysValues) continue;
      evaluate(node_point(k), true, [&](std::size_t g) {
        return sigma_ * (mode(g) + searches_[g].scale * rule_.nodes[k]);
      });
    }
    for (std::size_t g = 0; g < searches_.size(); ++g) {
      if (!finish_group(g, totals[g])) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t kTerms = Model::kTerms, kValue = kTerms;
  static constexpr int kMaxModeSteps = 200;
  // Five-point differences of the kernel's second derivatives, at this share of the smoothness
  // apart, give the third and fourth to about 1e-10.
  static constexpr double kSpacing = 0x1p-8;
  static constexpr std::array<double, 5> kStencil = {0, 1, -1, 2, -2};

  /// The workspace has the shifts, then the terms and the value at each point.
  double* field(std::size_t point, std::size_t term) {
    return workspace_.get() + (1 + point * (kTerms + 1) + term) * stride_;
  }
  [[nodiscard]] std::size_t node_point(std::size_t k) const {
    return rule_.nodes[k] == 0 ? 0 : kStencil.size() + k;
  }
  [[nodiscard]] std::size_t begin_of(std::size_t g) const {
    return groups_.start(first_group_ + g) - groups_.start(first_group_);
  }
  [[nodiscard]] double& mode(std::size_t g) const { return modes_[first_group_ + g]; }

  void load(std::size_t first_group, std::size_t end_group) {
    first_group_ = first_group;
    searches_.assign(end_group - first_group, {2 * model_.smoothness()});
    count_ = begin_of(searches_.size());
    stride_ = padded_for_kernel(count_) + 8;  // not a power of two, which would defeat the cache
    const std::size_t size = stride_ * (1 + (kStencil.size() + rule_.size) * (kTerms + 1));
    if (capacity_ < size) {
      workspace_.reset(new double[size]);  // Zeroing a large group's could not be interrupted.
      capacity_ = size;
    }
    model_.load(groups_.start(first_group), count_);
  }

  /// Fills one point's columns, with the intercept of group g at shift_of(g).
  template <class Shift>
  bool evaluate(std::size_t point, bool with_values, Shift shift_of) {
    double* shifts = workspace_.get();
    for (std::size_t g = 0; g < searches_.size(); ++g) {
      std::fill(shifts + begin_of(g), shifts + begin_of(g + 1), shift_of(g));
    }
    for (std::size_t j = 0; j < count_; j += kTermBlock) {
      checkpoint(kTermBlock * kTerms);
      std::array<double*, kTerms> terms;
      for (std::size_t term = 0; term < kTerms; ++term) terms[term] = field(point, term) + j;
      const std::size_t count = std::min(kTermBlock, count_ - j);
      if (!model_.evaluate(j, count, shifts + j, field(point, kValue) + j, terms, with_values)) {
        return false;
      }
    }
    return true;
  }

  /// A group's log-likelihood and its first two derivatives, given the intercept of a point.
  void sum_group(std::size_t point, std::size_t g, QuadratureNode& sums) {
    double value = 0, first = 0, second = 0;
    for (std::size_t j = begin_of(g), end = begin_of(g + 1); j < end; ++j) {
      value += field(point, kValue)[j];
      first += field(point, Model::kShiftSlope)[j];
      for (std::size_t a = 0; a < Model::kShifted; ++a)
        second -= field(point, Model::kCurvatures[a])[j];
    }
    sums.value = value;
    sums.first = first;
    sums.second = second;
  }

  /// Leaves the terms at the modes in point 0.
  bool find_modes() {
    for (int step = 0; step < kMaxModeSteps; ++step) {
      if (!evaluate(0, false, [&](std::size_t g) { return sigma_ * mode(g); })) return false;
      bool found_all = true;
      for (std::size_t g = 0; g < searches_.size(); ++g) {
        if (searches_[g].is_done) continue;
        QuadratureNode sums;
        sum_group(0, g, sums);
        found_all &= searches_[g].is_done =
            searches_[g].step(sigma_, sums.first, sums.second, mode(g));
      }
      if (found_all) return true;
    }
    return false;
  }

  /// A term's first and second derivatives in the intercept, at the mode.
  std::array<double, 2> differences(std::size_t term, std::size_t j) {
    std::array<double, 4> rise;
    for (std::size_t i = 0; i < 4; ++i) rise[i] = field(i + 1, term)[j] - field(0, term)[j];
    return {(8 * (rise[0] - rise[1]) - (rise[2] - rise[3])) * per_first_,
            (16 * (rise[0] + rise[1]) - (rise[2] + rise[3])) * per_second_};
  }

  bool finish_group(std::size_t g, GroupTotal& total) {
    const std::size_t begin = begin_of(g);
    const std::size_t end = begin_of(g + 1);
    QuadratureNode at_mode;
    sum_group(0, g, at_mode);
    std::array<double, 4> derivatives = {at_mode.first, at_mode.second, 0, 0};
    for (std::size_t j = begin; j < end; ++j) {
      for (std::size_t a = 0; a < Model::kShifted; ++a) {
        const auto [first, second] = differences(Model::kCurvatures[a], j);
        derivatives[2] -= first;
        derivatives[3] -= second;
      }
    }
    for (std::size_t k = 0; k < rule_.size; ++k) sum_group(node_point(k), g, nodes_[k]);
    const Adaptation group = adapt(rule_, sigma_, mode(g), searches_[g].scale, derivatives, nodes_);
    total = {group.value, group.d_sigma, group.d2_sigma};
    if (!std::isfinite(group.value + group.d2_sigma)) return false;

    // A record's slope and curvature at each node reach the same three sums, with these weights.
    live_nodes_.clear();
    for (std::size_t k = 0; k < rule_.size; ++k) {
      const QuadratureNode& node = nodes_[k];
      if (node.share == 0) continue;
      LiveNode& live = live_nodes_.emplace_back();
      live = {field(node_point(k), 0), node.share, std::sqrt(node.share), {}, {}};
      for (std::size_t i = 0; i < 3; ++i) {
        live.score[i] = node.share * node.score[i];
        live.motion[i] = node.share * node.motion[i];
      }
    }
    for (std::size_t j = begin; j < end; ++j) {
      if ((j - begin) % kTermBlock == kTermBlock - 1) checkpoint(kTermBlock * rule_.size);
      finish_record(group, j);
    }
    return true;
  }

  void finish_record(const Adaptation& group, std::size_t j) {
    std::array<double, kTerms> terms = {};
    for (const LiveNode& live : live_nodes_) {
      for (std::size_t term = 0; term < kTerms; ++term) {
        terms[term] += live.share * live.fields[term * stride_ + j];
      }
    }
    std::array<double, Model::kArguments> crosses;
    for (std::size_t a = 0; a < Model::kArguments; ++a)
      crosses[a] = finish_argument(group, j, a, terms);
    if constexpr (Model::kArguments == 2) {
      const auto [first, second] = differences(Model::kJoint, j);
      terms[Model::kJoint] += group.first_multiplier * first + group.second_multiplier * second;
    }
    model_.keep(j, terms, crosses);
  }

  /// Adds the movement of the nodes to an argument's slope and curvature, writes its row of
  /// factors, and returns its slope's derivative in σ.
  double finish_argument(const Adaptation& group, std::size_t j, std::size_t argument,
                         std::array<double, kTerms>& terms) {
    const std::size_t slope = Model::kSlopes[argument], curvature = Model::kCurvatures[argument];
    const auto [first, second] = differences(curvature, j);
    const Triple at_mode = {-field(0, curvature)[j], -first, -second};
    Triple cross = {dot(group.cross[kSigma], at_mode), dot(group.cross[kMode], at_mode),
                    dot(group.cross[kScale], at_mode)};
    double* factors = model_.factors(argument, j);
    double* node_factor = factors + kMovementFactors;
    for (const LiveNode& live : live_nodes_) {
      const double centred = live.fields[slope * stride_ + j] - terms[slope];
      const double rate = -live.fields[curvature * stride_ + j];
      for (std::size_t i = 0; i < 3; ++i)
        cross[i] += centred * live.score[i] + rate * live.motion[i];
      if (rule_.size > 1) *node_factor++ = live.root_share * centred;
    }
    for (const double* end = factors + width_; node_factor < end;) *node_factor++ = 0;

    const Triple moved = {0, dot(group.mode_motion, at_mode), dot(group.scale_motion, at_mode)};
    const Triple response = {dot(group.hessian[kSigma], moved), dot(group.hessian[kMode], moved),
                             dot(group.hessian[kScale], moved)};
    factors[0] = moved[kMode];
    factors[1] = cross[kMode] + response[kMode] / 2;
    factors[2] = moved[kScale];
    factors[3] = cross[kScale] + response[kScale] / 2;

    const double gained =
        group.first_multiplier * at_mode[0] + group.second_multiplier * at_mode[1];
    terms[slope] += gained;
    if (slope != Model::kShiftSlope && argument < Model::kShifted)
      terms[Model::kShiftSlope] += gained;
    terms[curvature] += group.first_multiplier * first + group.second_multiplier * second;
    return dot(cross, group.sigma_motion) + dot(response, group.sigma_motion);
  }

  /// A node that has a share of the integral.
  struct LiveNode {
    const double* fields;
    double share, root_share;
    Triple score, motion;
  };

  Model& model_;
  const Groups& groups_;
  const Rule& rule_;
  double sigma_;
  double* modes_;
  std::size_t width_ = factor_width(rule_.size);
  double spacing_ = kSpacing * model_.smoothness();
  double per_first_ = 1 / (12 * spacing_), per_second_ = per_first_ / spacing_;

  std::size_t first_group_ = 0;
  std::size_t count_ = 0;
  std::size_t stride_ = 0;
  std::size_t capacity_ = 0;
  std::unique_ptr<double[]> workspace_;
  std::vector<ModeSearch> searches_;
  std::vector<QuadratureNode> nodes_;
  std::vector<LiveNode> live_nodes_;
};

}  // namespace stablelik::STABLELIK_TARGET::fit
