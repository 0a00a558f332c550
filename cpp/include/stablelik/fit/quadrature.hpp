// The chain rule of adaptive quadrature for one group: scalar algebra, with no records in it.
//
// Write y = (σ, μ, s), and θ for the other parameters. μ and s are tied to (θ, σ) by
//   C1 = σ l'(σμ) - μ = 0   and   C2 = σ² l''(σμ) - 1 + 1/s² = 0,
// where l is the group's log-likelihood given its intercept. Multipliers make the Lagrangian
// φ + λ1 C1 + λ2 C2 of the quadrature sum φ stationary in μ and s. Its gradient is then that of the
// objective, and so is its Hessian once the movements of μ and s are substituted.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "stablelik/platform.hpp"

namespace stablelik::STABLELIK_TARGET::fit {

/// Nodes x_k and log W_k, for integrals of exp h(x) dx / √(2π).
struct Rule {
  std::size_t size;
  const double* nodes;
  const double* log_weights;
};

enum Variable : std::uint8_t { kSigma, kMode, kScale };
using Triple = std::array<double, 3>;

class SymmetricTriple {
 public:
  /// Adds factor (a b' + b a').
  void add(double factor, const Triple& a, const Triple& b) {
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j) rows_[i][j] += factor * (a[i] * b[j] + b[i] * a[j]);
    }
  }
  const Triple& operator[](std::size_t i) const { return rows_[i]; }

 private:
  std::array<Triple, 3> rows_ = {};
};

inline double dot(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

struct QuadratureNode {
  double value, first, second;  ///< l and its derivatives here, set by the caller
  double share;                 ///< its share of the integral
  Triple score;                 ///< the gradient of h here in y, less its posterior mean
  Triple motion;                ///< the gradient of σv in y
};

/// Below, M1, M2 and M3 are the first three derivatives in the intercept, at the mode, of l's
/// gradient in θ.
struct Adaptation {
  double value, d_sigma, d2_sigma;
  double first_multiplier;      ///< λ1 σ, the weight of a term's first derivative at the mode
  double second_multiplier;     ///< λ2 σ², that of its second
  std::array<Triple, 3> cross;  ///< the constraints' part of d²/dθ dy, on M1, M2 and M3
  Triple mode_motion;           ///< dμ/dθ, on the same three
  Triple scale_motion;          ///< ds/dθ
  Triple sigma_motion;          ///< dy/dσ
  SymmetricTriple hessian;      ///< of the Lagrangian in y
};

/// `l` holds the first four derivatives at the mode.
inline Adaptation adapt(const Rule& rule, double sigma, double mode, double scale,
                        const std::array<double, 4>& l, std::vector<QuadratureNode>& nodes) {
  constexpr Triple kUnitSigma = {1, 0, 0};
  constexpr Triple kUnitMode = {0, 1, 0};
  constexpr Triple kUnitScale = {0, 0, 1};
  Adaptation result = {};
  SymmetricTriple& hessian = result.hessian;

  double largest = -std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < rule.size; ++k) {
    const double v = mode + scale * rule.nodes[k];
    nodes[k].share = rule.log_weights[k] + nodes[k].value - v * v / 2;
    largest = std::max(largest, nodes[k].share);
  }
  double total = 0;
  for (QuadratureNode& node : nodes) total += node.share = std::exp(node.share - largest);
  result.value = largest + std::log(scale * total);

  // A node with no share may have infinite derivatives.
  Triple gradient = {};
  for (std::size_t k = 0; k < rule.size; ++k) {
    QuadratureNode& node = nodes[k];
    node.share /= total;
    if (node.share == 0) continue;
    const double x = rule.nodes[k];
    const double v = mode + scale * x;
    const Triple v_motion = {0, 1, x};
    node.motion = {v, sigma, sigma * x};
    for (std::size_t i = 0; i < 3; ++i) {
      node.score[i] = node.first * node.motion[i] - v * v_motion[i];
      gradient[i] += node.share * node.score[i];
    }
    hessian.add(node.share * node.second / 2, node.motion, node.motion);
    hessian.add(node.share * node.first, kUnitSigma, v_motion);
    hessian.add(-node.share / 2, v_motion, v_motion);
  }
  for (QuadratureNode& node : nodes) {
    if (node.share == 0) continue;
    for (std::size_t i = 0; i < 3; ++i) node.score[i] -= gradient[i];
    hessian.add(node.share / 2, node.score, node.score);
  }
  const double variance = scale * scale;
  gradient[kScale] += 1 / scale;

  const double tau = sigma * sigma;
  const double c1_sigma = l[0] + sigma * l[1] * mode;
  const double c2_sigma = 2 * sigma * l[1] + tau * l[2] * mode;
  const double c2_mode = tau * l[2] * sigma;
  const double scale_per_c2 = variance * scale / 2;
  const double lambda2 = gradient[kScale] * scale_per_c2;
  const double lambda1 = (gradient[kMode] + lambda2 * c2_mode) * variance;
  result.first_multiplier = lambda1 * sigma;
  result.second_multiplier = lambda2 * tau;

  const Triple motion = {mode, sigma, 0};
  hessian.add(lambda1 * l[1] + 2 * lambda2 * sigma * l[2], kUnitSigma, motion);
  hessian.add((lambda1 * sigma * l[2] + lambda2 * tau * l[3]) / 2, motion, motion);
  hessian.add(lambda1 * sigma * l[1] + lambda2 * tau * l[2], kUnitSigma, kUnitMode);
  hessian.add(lambda2 * l[1], kUnitSigma, kUnitSigma);
  hessian.add((6 * lambda2 / variance - 1) / variance / 2, kUnitScale, kUnitScale);
  for (std::size_t i = 0; i < 3; ++i) {
    result.cross[i] = {lambda1 * kUnitSigma[i],
                       lambda1 * sigma * motion[i] + 2 * lambda2 * sigma * kUnitSigma[i],
                       lambda2 * tau * motion[i]};
  }

  result.mode_motion = {variance * sigma, 0, 0};
  result.scale_motion = {scale_per_c2 * c2_mode * variance * sigma, scale_per_c2 * tau, 0};
  const double mode_per_sigma = variance * c1_sigma;
  const Triple moved = {1, mode_per_sigma, scale_per_c2 * (c2_sigma + c2_mode * mode_per_sigma)};
  result.sigma_motion = moved;
  result.d_sigma = dot(gradient, moved);
  result.d2_sigma =
      dot(moved, {dot(hessian[0], moved), dot(hessian[1], moved), dot(hessian[2], moved)});
  return result;
}

}  // namespace stablelik::STABLELIK_TARGET::fit
