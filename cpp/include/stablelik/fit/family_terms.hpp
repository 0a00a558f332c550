// The records of a regression in any family, and their terms given the linear predictor.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stablelik/array/kernel.hpp"
#include "stablelik/fit/design_block.hpp"

namespace stablelik::STABLELIK_TARGET::fit {

/// What a regression needs of each record. The auxiliary parameter is one that all the records
/// share, such as a scale. The first kLeftColumns are summed against the covariates.
enum FamilyTerm : std::uint8_t {
  kDEta,
  kD2EtaAuxiliary,
  kValue,
  kDAuxiliary,
  kD2Auxiliary,
  kD2Eta,
  kFamilyTerms,
};

/// One input of a family's kernel: a column of data, or a parameter.
struct FamilyInput {
  enum Role : std::uint8_t { kData, kEta, kAuxiliary } role;
  ScaledColumn data;
};

struct FamilyRecords {
  std::size_t size;
  /// The family's second derivatives, and the term that each of its outputs is.
  const Kernel* derivatives;
  std::vector<FamilyTerm> outputs;
  /// If this is set, the value is minus half of it, and `derivatives` need not give one.
  const Kernel* deviance;
  std::vector<FamilyInput> inputs;
  /// Positive, or absent.
  Column weights;
  Column offset;
  /// The passes work on the offset times this.
  double offset_factor;
  /// Whether the data are positions on the scale of eta, and begin with a lower and an upper end.
  bool is_location;

  [[nodiscard]] bool has_auxiliary() const { return outputs.size() == kFamilyTerms; }
};

/// The kernels' inputs for up to kBlock records.
class FamilyBlock {
 public:
  using Outputs = std::array<double*, kFamilyTerms>;

  FamilyBlock(const FamilyRecords& records, const ColumnRoutines& routines, double auxiliary)
      : records_(records), routines_(routines), columns_(records.inputs.size()) {
    for (std::size_t k = 0; k < records.inputs.size(); ++k) {
      in_[k] = columns_[k];
      if (records.inputs[k].role == FamilyInput::kEta) eta_ = k;
      if (records.inputs[k].role == FamilyInput::kAuxiliary)
        std::fill_n(columns_[k], kBlock, auxiliary);
    }
  }

  /// Where the caller puts the covariates' part of eta, before `load`.
  double* eta() { return columns_[eta_]; }

  /// Reads the data and adds the offsets. The padding repeats the first record.
  void load(std::size_t first, std::size_t count) {
    padded_ = round_up(count, kPadding);
    for (std::size_t k = 0; k < records_.inputs.size(); ++k) {
      const FamilyInput& input = records_.inputs[k];
      if (input.role == FamilyInput::kData)
        routines_.load(&input.data, 1, first, count, columns_[k]);
    }
    if (records_.offset) add_offsets(first, count);
    for (std::size_t k = 0; k < records_.inputs.size() && count < padded_; ++k) {
      std::fill(columns_[k] + count, columns_[k] + padded_, columns_[k][0]);
    }
  }

  /// The unweighted terms at this eta. False if it puts a record outside the family's domain.
  bool evaluate(const double* eta, const Outputs& terms, bool with_values) {
    in_[eta_] = eta;
    std::array<double*, kFamilyTerms> out{};
    for (std::size_t k = 0; k < records_.outputs.size(); ++k) out[k] = terms[records_.outputs[k]];
    const bool valid = records_.derivatives->run(in_.data(), out.data(), padded_);
    if (records_.deviance != nullptr && with_values) {
      double* values = terms[kValue];
      records_.deviance->run(in_.data(), &values, padded_);
      for (std::size_t i = 0; i < padded_; ++i) values[i] *= -0.5;
    }
    return valid;
  }

 private:
  /// An offset that accounts for most of a record's size is taken from the record instead, where it
  /// rounds away nothing. Added to eta, it would swallow the covariates' digits.
  void add_offsets(std::size_t first, std::size_t count) {
    double* predictor = eta();
    for (std::size_t i = 0; i < count; ++i) {
      const double offset = records_.offset[first + i] * records_.offset_factor;
      const auto shrinks = [&](std::size_t end) {
        return std::abs(columns_[end][i] - offset) <= std::abs(columns_[end][i]);
      };
      if (records_.is_location && shrinks(0) && shrinks(1)) {
        for (std::size_t k = 0; k < records_.inputs.size(); ++k) {
          if (records_.inputs[k].role == FamilyInput::kData) columns_[k][i] -= offset;
        }
      } else {
        predictor[i] += offset;
      }
    }
  }

  const FamilyRecords& records_;
  const ColumnRoutines& routines_;
  BlockColumns columns_;
  std::array<const double*, max_inputs + 1> in_{};
  std::size_t eta_ = 0;
  std::size_t padded_ = 0;
};

}  // namespace stablelik::STABLELIK_TARGET::fit
