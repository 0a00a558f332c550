// The passes over the records that a censored regression makes.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <vector>

#include "design_sums.hpp"
#include "stablelik/array/scratch.hpp"

namespace stablelik::fit {

/// `low` and `high` are the truncation range. They, the weights and the offset may be absent.
struct CensoredRecords {
  std::size_t size;
  Column lower, upper, low, high, weights, offset;
  /// The family's terms at order 2, given eta.
  const Kernel* kernel;
  bool logarithmic;

  /// The lower end, which in the log families is open at 0 and below.
  double open_lower(std::size_t i) const {
    return logarithmic && lower[i] <= 0 ? -kInfinity : lower[i];
  }
};

/// The passes work on (y - origin) / unit, where the unit is a power of 2.
struct Units {
  double origin;
  double unit;
};

/// What the records that have weight are like.
struct Survey {
  enum Kind : unsigned char { kExact, kLeft, kRight, kInterval, kUnbounded };
  std::array<std::size_t, 5> counts{};
  double exact_weight = 0;
  double lowest_upper = kInfinity;
  double highest_lower = -kInfinity;
  double largest_offset = 0;
  /// The first censored record whose cell has no width, or the number of records.
  std::size_t first_impossible = 0;
};

inline Survey survey(const CensoredRecords& records) {
  Survey found;
  found.first_impossible = records.size;
  const double support = records.logarithmic ? 0.0 : -kInfinity;
  for (std::size_t i = records.size; i-- > 0;) {
    if (i % kBlock == 0) checkpoint(kBlock);
    const double weight = records.weights.value_or(i, 1.0);
    if (weight == 0) continue;
    const double lower = records.lower[i];
    const double upper = records.upper[i];
    const double low = std::max(records.low.value_or(i, support), support);
    const double high = records.high.value_or(i, kInfinity);
    // An end that reaches the edge of what can be seen is as good as open. The kinds come in any
    // order, so they are counted by arithmetic and not by branches.
    const int censored = static_cast<int>(lower != upper);
    const int open_below = static_cast<int>(lower <= low);
    const int open_above = static_cast<int>(upper >= high);
    constexpr std::array kKinds{Survey::kInterval, Survey::kLeft, Survey::kRight,
                                Survey::kUnbounded};
    const int kind = censored * kKinds[open_below + 2 * open_above];
    ++found.counts[kind];
    found.exact_weight += (1 - censored) * weight;
    found.lowest_upper = std::min(found.lowest_upper, upper);
    found.highest_lower = std::max(found.highest_lower, lower);
    found.largest_offset = std::max(found.largest_offset, std::abs(records.offset.value_or(i, 0)));
    if ((upper <= low || lower >= high) && lower != upper) found.first_impossible = i;
  }
  if (found.highest_lower <= support) found.highest_lower = -kInfinity;
  return found;
}

/// A stand-in for a record in the least-squares start: its value, its limit or its midpoint, on the
/// scale of eta and kept between `first` and `last`. NaN if it has no bound at all.
inline double working_value(const CensoredRecords& records, std::size_t i, Units units,
                            double first, double last) {
  // Clamping an open end to the other end, and not to the span, takes no branch on the kind.
  const std::array ends{records.open_lower(i), records.upper[i]};
  const double lower = ends[static_cast<int>(ends[0] == -kInfinity)];
  const double upper = ends[static_cast<int>(ends[1] != kInfinity)];
  if (std::isinf(lower)) return std::numeric_limits<double>::quiet_NaN();
  const double middle = std::clamp(lower, first, last) / 2 + std::clamp(upper, first, last) / 2;
  return records.logarithmic ? std::log(middle) : (middle - units.origin) * (1 / units.unit);
}

/// The weighted sums of (1, z) r, then that of r^2, where r is the working value minus eta.
inline std::vector<double> residual_moments(const CensoredRecords& records,
                                            const Covariates& covariates, const double* coef,
                                            Units units, std::array<double, 2> span) {
  const std::size_t n_columns = covariates.n_columns();
  const auto add = [&](std::size_t first, std::size_t last, double* sums) {
    DesignBlock block(covariates, records.weights);
    alignas(64) double left[kLeftColumns][kColumnStride] = {};
    double* residual = left[0];
    double* square = left[1];
    for (; first < last; first += kBlock) {
      const std::size_t count = std::min(kBlock, last - first);
      block.load(first, count);
      block.predict(coef, residual);
      for (std::size_t i = 0; i < count; ++i) {
        const double value = working_value(records, first + i, units, span[0], span[1]);
        const double rest = value - records.offset.value_or(first + i, 0) * (1 / units.unit);
        residual[i] = block.weights()[i] == 0 || std::isnan(value) ? 0.0 : rest - residual[i];
        square[i] = residual[i] * residual[i];
      }
      block.add_products(left[0], block.weights(), n_columns, sums);
    }
  };
  const auto sums = sum_over_records(records.size, DesignBlock::products_size(n_columns), add);
  std::vector<double> moments(n_columns + 1, sums[1]);
  for (std::size_t j = 0; j < n_columns; ++j) moments[j] = sums[kLeftColumns * j];
  return moments;
}

/// The log-likelihood's terms and their derivatives in eta and the scale, for a block of records.
class TermBlock {
 public:
  /// The first kLeftColumns of these are summed against the covariates.
  enum Term : unsigned char { kDEta, kD2EtaScale, kValue, kDScale, kD2Scale, kD2Eta };

  TermBlock(const CensoredRecords& records, Units units, double scale)
      : records_(records), units_(units), kernel_(*records.kernel) {
    std::fill_n(inputs_[kScale], kBlock, scale);
    const std::array ends{records.lower, records.upper, records.low, records.high};
    for (std::size_t j = 0; j < ends.size(); ++j) {
      ends_[j] = {ends[j].data, ends[j].stride, units.origin, 1 / units.unit};
    }
  }

  double* operator[](Term term) { return terms_[term]; }

  /// False if the parameters put a record outside the model's domain.
  bool evaluate(DesignBlock& block, const double* coef, std::size_t first, std::size_t count) {
    block.predict(coef, inputs_[kEta]);
    column_routines().load(ends_.data(), 2, first, count, inputs_[kLower]);
    if (records_.low) column_routines().load(&ends_[2], 2, first, count, inputs_[kLow]);
    if (records_.offset) add_offsets(first, count);
    // A record without weight becomes a tame one, so that no infinity is multiplied by its 0.
    for (std::size_t i = records_.weights ? 0 : count; i < block.padded_size(); ++i) {
      if (block.weights()[i] > 0) continue;
      inputs_[kLower][i] = inputs_[kUpper][i] = 1;
      inputs_[kEta][i] = records_.logarithmic ? 0 : 1;
      inputs_[kLow][i] = -kInfinity;
      inputs_[kHigh][i] = kInfinity;
    }
    const double* in[] = {inputs_[kLower], inputs_[kUpper], inputs_[kEta],
                          inputs_[kScale], inputs_[kLow],   inputs_[kHigh]};
    double* out[] = {terms_[kValue], terms_[kDEta],       terms_[kDScale],
                     terms_[kD2Eta], terms_[kD2EtaScale], terms_[kD2Scale]};
    return kernel_.run(in, out, block.padded_size());
  }

 private:
  enum Input : unsigned char { kLower, kUpper, kEta, kScale, kLow, kHigh, kInputs };

  /// An offset that accounts for most of a record's size is taken from the record instead, where it
  /// rounds away nothing. Added to eta, it would swallow the covariates' digits.
  void add_offsets(std::size_t first, std::size_t count) {
    const double factor = 1 / units_.unit;
    for (std::size_t i = 0; i < count; ++i) {
      const double offset = records_.offset[first + i] * factor;
      const auto shrinks = [&](Input end) {
        return static_cast<int>(std::abs(inputs_[end][i] - offset) <= std::abs(inputs_[end][i]));
      };
      const double taken = records_.logarithmic ? 0 : offset * (shrinks(kLower) & shrinks(kUpper));
      for (const Input end : {kLower, kUpper, kLow, kHigh}) inputs_[end][i] -= taken;
      inputs_[kEta][i] += offset - taken;
    }
  }

  const CensoredRecords& records_;
  Units units_;
  const Kernel& kernel_;
  std::array<ScaledColumn, 4> ends_{};
  alignas(64) double inputs_[kInputs][kColumnStride] = {};
  alignas(64) double terms_[2 * kLeftColumns][kColumnStride] = {};
};

/// The derivatives are with respect to (delta, t) at 0, where the parameters are
/// scale' = scale / (1 + t) and coef' = coef + scale' delta.
struct NewtonSystem {
  double value;
  std::vector<double> gradient;
  std::vector<double> information;
};

/// Given the design's `gram` matrix, the coefficients' information is summed as a correction to it.
/// The exact records of a normal model need none, so only the others are visited for that.
inline NewtonSystem newton_system(const CensoredRecords& records, const Covariates& covariates,
                                  const double* coef, double scale, Units units,
                                  const double* gram) {
  const std::size_t n_columns = covariates.n_columns();
  const std::size_t scale_start = DesignBlock::products_size(n_columns);
  const std::size_t gram_start = scale_start + DesignBlock::products_size(1);
  const double square = scale * scale;
  // Rounded as the kernel rounds an exact record's curvature, so that the two cancel to 0.
  const double omitted = gram != nullptr ? (1 / scale) * (1 / scale) : 0;
  std::atomic<bool> valid = true;
  const auto add = [&](std::size_t first, std::size_t last, double* sums) {
    DesignBlock block(covariates, records.weights);
    const STABLELIK_TARGET::Scratch<TermBlock> room(records, units, scale);
    TermBlock& terms = *room;
    for (; first < last; first += kBlock) {
      const std::size_t count = std::min(kBlock, last - first);
      block.load(first, count);
      if (!terms.evaluate(block, coef, first, count)) valid = false;
      const double* weights = block.weights();
      block.add_products(terms[TermBlock::kDEta], weights, n_columns, sums);
      block.add_products(terms[TermBlock::kD2Scale], weights, 1, sums + scale_start);
      double* curvature = terms[TermBlock::kD2Eta];
      for (std::size_t i = 0; i < block.padded_size(); ++i)
        curvature[i] = (curvature[i] + omitted) * weights[i];
      if (gram != nullptr) block.drop_zeros(curvature);
      block.add_gram(curvature, sums + gram_start);
    }
  };
  const auto sums =
      sum_over_records(records.size, gram_start + DesignBlock::gram_size(n_columns), add);

  const std::size_t size = n_columns + 1;
  const std::size_t t = n_columns;
  NewtonSystem system{valid ? sums[TermBlock::kValue] : -kInfinity, std::vector<double>(size),
                      std::vector<double>(size * size)};
  const auto information = [&](std::size_t i, std::size_t j) -> double& {
    return system.information[i * size + j];
  };
  for (std::size_t i = 0; i < n_columns; ++i) {
    const double* products = &sums[kLeftColumns * i];
    system.gradient[i] = scale * products[TermBlock::kDEta];
    information(i, t) = square * products[TermBlock::kD2EtaScale] + system.gradient[i];
    information(t, i) = information(i, t);
    for (std::size_t j = 0; j < n_columns; ++j) {
      information(i, j) = -square * DesignBlock::gram_entry(&sums[gram_start], n_columns, i, j);
      if (gram != nullptr) information(i, j) += gram[i * n_columns + j];
    }
  }
  system.gradient[t] = -scale * sums[TermBlock::kDScale];
  information(t, t) = 2 * system.gradient[t] - square * sums[scale_start];
  return system;
}

}  // namespace stablelik::fit
