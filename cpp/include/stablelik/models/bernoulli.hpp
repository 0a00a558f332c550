// Shortcuts for records of one trial (see array/shortcut.hpp). The inputs
// are those of binomial::GivenEta: successes, trials and eta.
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

template <class Link, class V, bool Symmetric = Link::symmetric>
class BernoulliValue {
 public:
  static constexpr int inputs = 3, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    usual_ = are_valid_single_trials(in);
    argument_ = select(in[0] > 0.0, in[2], -in[2]);
    log_cdf_.prepare(argument_);
  }
  STABLELIK_INLINE bool finish(const V*, V* out) const noexcept {
    out[0] = log_cdf_.finish(argument_).value + 0.0;
    return usual_;
  }

 private:
  V argument_;
  typename Link::template LogCdf<0, V> log_cdf_;
  bool usual_;
};

template <class Link, class V>
class BernoulliValue<Link, V, false> {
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
struct ShortcutOf<CountRecord<binomial::GivenEta<Link>, 0, true>, V> {
  using Type = BernoulliValue<Link, V>;
};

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
