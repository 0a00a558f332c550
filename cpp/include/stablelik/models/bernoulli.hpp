// Shortcuts for records of one trial (see array/shortcut.hpp). The inputs are those of
// binomial::GivenEta: successes, trials and eta.
#pragma once

#include "stablelik/models/binomial_link.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class V>
STABLELIK_INLINE bool are_valid_single_trials(const V* in) noexcept {
  // Each term is +0 if all is well. An infinite eta is left to the general routine.
  const auto faults = to_bits(mul_sub(in[0], in[0], in[0])) | to_bits(in[1] - 1.0) |
                      to_bits(in[2] - in[2]);  // NOLINT(misc-redundant-expression)
  return all(folded_bits(from_bits(faults)) == 0.0);
}

/// Under a symmetric link, with the derivatives up to `Order`.
template <class Link, int Order, class V>
class BernoulliCurve {
 public:
  static constexpr int inputs = 3, outputs = Order + 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    usual_ = are_valid_single_trials(in);
    argument_ = select(in[0] > 0.0, in[2], -in[2]);
    log_cdf_.prepare(argument_);
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    constexpr bool from_size = Order >= 1 && std::is_same_v<Link, Logit>;  // as log_success does
    Curve<V> curve = log_cdf_.finish(from_size ? abs(argument_) : argument_);
    if constexpr (from_size) curve = logit_from_size(curve, argument_);
    out[0] = curve.value + 0.0;
    if constexpr (Order >= 1) out[1] = select(in[0] > 0.0, curve.slope, -curve.slope) + 0.0;
    if constexpr (Order >= 2) out[2] = curve.curvature + 0.0;
    return usual_;
  }

 private:
  V argument_;
  typename Link::template LogCdf<Order, V> log_cdf_;
  bool usual_;
};

template <class Link, class V>
class AsymmetricBernoulliValue {
 public:
  static constexpr int inputs = 3, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    success_.prepare(in[2]);
    failure_.prepare(in[2]);
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    out[0] = select(in[0] > 0.0, success_.finish(in[2]).value, failure_.finish(in[2]).value) + 0.0;
    return are_valid_single_trials(in);
  }

 private:
  typename Link::template LogCdf<0, V> success_;
  typename Link::template LogSf<0, V> failure_;
};

template <class Link, class V>
using BernoulliValue = std::conditional_t<Link::symmetric, BernoulliCurve<Link, 0, V>,
                                          AsymmetricBernoulliValue<Link, V>>;

template <class Link, class V>
struct ShortcutOf<CountRecord<binomial::GivenEta<Link>, 0, true>, V> {
  using Type = BernoulliValue<Link, V>;
};

/// Derivatives gain only under the links that read tables.
template <class Link, int Order, class V>
struct BernoulliDerivatives {
  static constexpr bool reads_tables = std::is_same_v<Link, Logit> || std::is_same_v<Link, Probit>;
  using Type = std::conditional_t<reads_tables, BernoulliCurve<Link, Order, V>, void>;
};
template <class Link, bool Constant, class V>
struct ShortcutOf<CountRecord<binomial::GivenEta<Link>, 1, Constant>, V>
    : BernoulliDerivatives<Link, 1, V> {};
template <class Link, bool Constant, class V>
struct ShortcutOf<CountRecord<binomial::GivenEta<Link>, 2, Constant>, V>
    : BernoulliDerivatives<Link, 2, V> {};

/// Both derivatives under the logit link, without the value.
template <class V>
struct LogitSlopes : OneStep {
  static constexpr int inputs = 3, outputs = 3;

  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    const Curve<V> curve = log_outcome<2, false, V>(Logit(), in[0] > 0.0, in[2]);
    out[0] = 0.0, out[1] = curve.slope + 0.0, out[2] = curve.curvature + 0.0;
    return are_valid_single_trials(in);
  }
};

template <bool Whole, class V>
struct ShortcutOf<CountSlopes<binomial::GivenEta<Logit>, Whole>, V> {
  using Type = LogitSlopes<V>;
};

}  // namespace stablelik::STABLELIK_TARGET
