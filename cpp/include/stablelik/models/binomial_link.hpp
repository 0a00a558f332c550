// The binomial model, given the linear predictor of a link (see counts.hpp). The probabilities of
// a success and of a failure each come from the link: neither is 1 less the other's rounded value.
#pragma once

#include "stablelik/links/links.hpp"
#include "stablelik/models/binomial.hpp"

namespace stablelik::STABLELIK_TARGET::binomial {

/// Something for each outcome.
template <class T>
struct Outcomes {
  T success;
  T failure;
};

/// F and 1 - F, each to full relative precision.
template <class Link, class V>
STABLELIK_INLINE Outcomes<V> probabilities(Link, const V& eta) noexcept {
  if constexpr (Link::symmetric) {
    const V tail = Link::cdf(V(-abs(eta)));
    return {select(eta > 0.0, 1.0 - tail, tail), select(eta > 0.0, tail, 1.0 - tail)};
  } else {
    return {Link::cdf(eta), Link::sf(eta)};
  }
}

/// The curves of log F and log(1 - F).
template <int Order, class Link, class V>
STABLELIK_INLINE Outcomes<Curve<V>> log_probabilities(Link, const V& eta) noexcept {
  return {Link::template log_cdf<Order>(eta), Link::template log_sf<Order>(eta)};
}

/// The square root of -log F, far enough out in the lower tail that -log F itself overflows.
template <class Link, class V>
STABLELIK_INLINE V root_of_overflow(Link, const V& eta) noexcept {
  if constexpr (std::is_same_v<Link, Probit>) return abs(eta) * sqrt_half;
  return exp<V>(abs(eta) * 0.5);
}

template <class Link>
struct GivenEta : Counts {
  template <bool Whole, class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    check_counts<Whole>(in, require);
    require.parameter(!is_nan(in[2]), 2, "must be a number");
  }

  template <class V>
  static STABLELIK_INLINE V bernoulli(const V* in) noexcept {
    return seen_outcome<0>(in).value + 0.0;
  }

  template <int Order, class V>
  static STABLELIK_OUTLINE Curve<V> curve(const V* in) noexcept {
    const V successes = in[0], failures = in[1] - in[0];
    if (all(min(successes, failures) == 0.0)) {
      return add_weighted<Order>({V(0.0)}, in[1], seen_outcome<Order>(in));
    }
    const Outcomes<Curve<V>> logs = log_probabilities<Order>(Link(), in[2]);
    return add_weighted<Order>(add_weighted<Order>({V(0.0)}, successes, logs.success), failures,
                               logs.failure);
  }

  template <class V>
  static STABLELIK_OUTLINE ModerateDeviance<V> deviance(const V* in) noexcept {
    const Outcomes<V> chance = probabilities(Link(), in[2]);
    ModerateDeviance<V> fit = deviance_from(in, means(in[0], in[1], chance));
    fit.moderate = fit.moderate && min(chance.success, chance.failure) > least_moderate;
    return fit;
  }

  template <class V>
  static STABLELIK_OUTLINE ExtremeDeviance<V> extreme_deviance(const V* in) noexcept {
    const V scale = scale_for(sqrt(in[1])), eta = in[2];
    const V successes = in[0] * scale * scale, trials = in[1] * scale * scale;
    const Outcomes<V> chance = probabilities(Link(), eta);
    const Mask<V> flipped = chance.failure < chance.success;
    const V log_tail = outcome<0, V>(!flipped, eta).value;
    Means<V> fitted = means(successes, trials, chance);

    // The scaled mean of the rare outcome may be in range where its probability is not.
    const Mask<V> underflows = min(chance.success, chance.failure) < 0x1p-1026;
    const V root = exp_of_negative<V>(log_tail * 0.5), mean = trials * root * root;
    fitted.successes = select(underflows && !flipped, mean, fitted.successes);
    fitted.failures = select(underflows && flipped, mean, fitted.failures);
    fitted.excess =
        select(flipped, fitted.failures - (trials - successes), successes - fitted.successes);

    ExtremeDeviance<V> found = extreme_deviance_from(in, scale, fitted, log_tail);
    const Mask<V> overflows = log_tail == -infinity && found.half == infinity;
    if (any(overflows)) {
      const V rare = select(flipped, in[1] - in[0], in[0]);
      const V size = sqrt(rare) * sqrt_two * root_of_overflow(Link(), eta);
      found.residual = select(overflows, select(flipped, -size, size), found.residual);
    }
    return found;
  }

 private:
  /// The curve of the log probability of a success where `success`, and else of a failure.
  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> outcome(const Mask<V>& success, const V& eta) noexcept {
    if constexpr (Link::symmetric) {
      const Curve<V> curve = Link::template log_cdf<Order>(select(success, eta, -eta));
      return {curve.value, select(success, curve.slope, -curve.slope), curve.curvature};
    } else {
      const auto [yes, no] = log_probabilities<Order>(Link(), eta);
      return {select(success, yes.value, no.value), select(success, yes.slope, no.slope),
              select(success, yes.curvature, no.curvature)};
    }
  }

  /// For a record whose trials all had the same outcome.
  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> seen_outcome(const V* in) noexcept {
    return outcome<Order, V>(in[0] > 0.0, in[2]);
  }

  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> add_weighted(Curve<V> sum, const V& count,
                                                const Curve<V>& term) noexcept {
    sum.value = sum.value + absorbing_product(count, term.value);
    if constexpr (Order >= 1) sum.slope = sum.slope + absorbing_product(count, term.slope);
    if constexpr (Order >= 2) {
      sum.curvature = sum.curvature + absorbing_product(count, term.curvature);
    }
    return sum;
  }

  /// The excess comes from the rarer outcome, whose mean has the smaller rounding error.
  template <class V>
  static STABLELIK_INLINE Means<V> means(const V& successes, const V& trials,
                                         const Outcomes<V>& chance) noexcept {
    return {
        trials * chance.success, trials * chance.failure,
        select(chance.failure < chance.success, mul_sub(trials, chance.failure, trials - successes),
               neg_mul_add(trials, chance.success, successes))};
  }
};

/// The expected information in eta, trials f^2 / (F (1 - F)), from the trials and eta. It is the
/// product of the two hazards, which stay in range where the density does not.
template <class Link>
struct Information {
  static constexpr int inputs = 2, outputs = 1;

  template <class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    check_count<false>(in, 0, require);
    require.parameter(!is_nan(in[1]), 1, "must be a number");
  }

  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    const Outcomes<Curve<V>> logs = log_probabilities<1>(Link(), in[1]);
    const V rise = logs.success.slope, fall = abs(logs.failure.slope);
    out[0] = in[0] * absorbing_product(min(rise, fall), max(rise, fall));
  }
};

}  // namespace stablelik::STABLELIK_TARGET::binomial
