// One threaded pass over the records of a regression: log-likelihood, gradient and information.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include "stablelik/fit/design_sums.hpp"
#include "stablelik/fit/family_terms.hpp"

namespace stablelik::STABLELIK_TARGET::fit {

/// The parameters are the coefficients, then any auxiliary one, then any standard deviation of the
/// groups. The value is -inf outside the parameter space.
struct NewtonSystem {
  NewtonSystem(double loglik, std::size_t size)
      : value(loglik), gradient(size), information(size * size) {}

  void set_information(std::size_t i, std::size_t j, double entry) {
    information[i * gradient.size() + j] = information[j * gradient.size() + i] = entry;
  }

  double value;
  std::vector<double> gradient;
  std::vector<double> information;
};

/// Where a pass also leaves each record's weighted terms. Any may be null.
struct RecordSlopes {
  double* d_eta = nullptr;
  double* d2_eta = nullptr;
  double* d_auxiliary = nullptr;
};

/// If most records have one and the same curvature in eta, as the exact ones of a normal model do,
/// the information is that times the design's Gram matrix, and only the others need visiting.
struct SharedCurvature {
  const double* gram = nullptr;
  double curvature = 0;
};

/// `coef` begins with that of a constant column.
inline NewtonSystem regression_system(const FamilyRecords& records, const Covariates& covariates,
                                      const double* coef, double auxiliary,
                                      SharedCurvature shared = {}, RecordSlopes slopes = {}) {
  const std::size_t n_columns = covariates.n_columns();
  const std::size_t auxiliary_start = DesignBlock::products_size(n_columns);
  const std::size_t gram_start = auxiliary_start + DesignBlock::products_size(1);
  std::atomic<bool> valid = true;
  const auto add = [&](std::size_t first, std::size_t last, double* sums) {
    DesignBlock block(covariates, records.weights);
    FamilyBlock family(records, covariates.routines->columns, auxiliary);
    BlockColumns columns(2 * kLeftColumns);
    FamilyBlock::Outputs terms;
    for (std::size_t term = 0; term < kFamilyTerms; ++term) terms[term] = columns[term];
    for (; first < last; first += kBlock) {
      const std::size_t count = std::min(kBlock, last - first);
      block.load(first, count);
      block.predict(coef, family.eta());
      family.load(first, count);
      if (!family.evaluate(family.eta(), terms, true)) valid = false;
      const double* weights = block.weights();
      const auto keep = [&](FamilyTerm term, double* target) {
        for (std::size_t i = 0; i < count && target != nullptr; ++i) {
          target[first + i] = terms[term][i] * weights[i];
        }
      };
      keep(kDEta, slopes.d_eta);
      keep(kD2Eta, slopes.d2_eta);
      keep(kDAuxiliary, slopes.d_auxiliary);

      block.add_products(terms[kDEta], weights, n_columns, sums);
      if (records.has_auxiliary())
        block.add_products(terms[kD2Auxiliary], weights, 1, sums + auxiliary_start);
      double* excess = terms[kD2Eta];
      for (std::size_t i = 0; i < block.padded_size(); ++i) {
        excess[i] = (-excess[i] - shared.curvature) * weights[i];
      }
      if (shared.gram != nullptr) block.drop_zeros(excess);
      block.add_gram(excess, sums + gram_start);
    }
  };
  const auto sums =
      sum_over_records(records.size, gram_start + DesignBlock::gram_size(n_columns), add);

  NewtonSystem system(valid ? sums[kValue] : -kInfinity, n_columns + records.has_auxiliary());
  for (std::size_t i = 0; i < n_columns; ++i) {
    system.gradient[i] = sums[kLeftColumns * i + kDEta];
    for (std::size_t j = 0; j <= i; ++j) {
      const double base =
          shared.gram == nullptr ? 0 : shared.curvature * shared.gram[i * n_columns + j];
      system.set_information(i, j,
                             base + DesignBlock::gram_entry(&sums[gram_start], n_columns, i, j));
    }
    if (records.has_auxiliary())
      system.set_information(i, n_columns, -sums[kLeftColumns * i + kD2EtaAuxiliary]);
  }
  if (records.has_auxiliary()) {
    system.gradient[n_columns] = sums[kDAuxiliary];
    system.set_information(n_columns, n_columns, -sums[auxiliary_start]);
  }
  return system;
}

}  // namespace stablelik::STABLELIK_TARGET::fit
