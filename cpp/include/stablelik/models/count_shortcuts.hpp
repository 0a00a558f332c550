// Shortcuts for the values of ordinary count records (see array/shortcut.hpp).
#pragma once

#include "stablelik/models/bernoulli.hpp"
#include "stablelik/models/poisson.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Inputs: the count, the mean and the peak.
template <class V>
class PoissonGivenMeanAndTerms {
 public:
  static constexpr int inputs = 3, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    half_.prepare(in[0], in[1], in[0] - in[1]);
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    out[0] = in[2] - half_.finish(in[0], in[0] - in[1]);
    return all(least(in[1]) > least_moderate && folded_sum(in[0] + in[1]) < most_moderate);
  }

 private:
  HalfDeviance<V> half_;
};

template <class V>
struct ShortcutOf<CountRecord<poisson::GivenMean, 0, true, true>, V> {
  using Type = PoissonGivenMeanAndTerms<V>;
};

/// Inputs: the count, eta and their terms.
template <class V>
class PoissonGivenEtaAndTerms {
 public:
  using Form = poisson::GivenEta;
  static constexpr int inputs = Form::inputs + Form::terms, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    const V gap = Form::gap_from(in, in + Form::inputs);
    per_count_.prepare(in[0] == 0.0, gap);
    usual_ = all(folded_sum(abs(gap)) < Form::bound);
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    out[0] = in[2] - max(in[0], 1.0) * per_count_.finish();
    return usual_;
  }

 private:
  poisson::DeviancePerCount<V> per_count_;
  bool usual_;
};

template <class V>
struct ShortcutOf<CountRecord<poisson::GivenEta, 0, true, true>, V> {
  using Type = PoissonGivenEtaAndTerms<V>;
};

/// Inputs: the successes, the trials, p and the peak.
template <class V>
class BinomialGivenPAndTerms {
 public:
  using Form = binomial::GivenP;
  static constexpr int inputs = 4, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    const binomial::Means<V> means = Form::means(in[0], in[1], in[2]);
    successes_.prepare(in[0], means.successes, means.excess);
    failures_.prepare(in[1] - in[0], means.failures, -means.excess);
    usual_ = all(least(min(means.successes, means.failures)) > least_moderate &&
                 folded_sum(in[1] + in[2]) < most_moderate);
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    const V excess = Form::means(in[0], in[1], in[2]).excess;
    out[0] = in[3] - (successes_.finish(in[0], excess) + failures_.finish(in[1] - in[0], -excess));
    if (all(least(in[1]) > 1.0)) return usual_;
    out[0] = select(in[1] == 1.0, Form::bernoulli(in), out[0]);
    return usual_;
  }

 private:
  HalfDeviance<V> successes_, failures_;
  bool usual_;
};

template <class V>
struct ShortcutOf<CountRecord<binomial::GivenP, 0, true, true>, V> {
  using Type = BinomialGivenPAndTerms<V>;
};

/// Without the constant, under a link whose log F and log(1 - F) share most of their work.
template <class Link, class V>
class BothOutcomes {
 public:
  static constexpr int inputs = 3, outputs = 1;

  STABLELIK_INLINE void prepare(const V* in) noexcept {
    if constexpr (is_logit) {
      success_.prepare(abs(in[2]));
    } else {
      success_.prepare(in[2]);
      failure_.prepare(in[2]);
    }
  }
  STABLELIK_INLINE bool finish(const V* in, V* out) const noexcept {
    const V eta = in[2], failures = in[1] - in[0];
    if constexpr (is_logit) {
      const V at_size = success_.finish(abs(eta)).value;
      out[0] = in[0] * (at_size + min(eta, 0.0)) + failures * (at_size + min(-eta, 0.0)) + 0.0;
    } else {
      out[0] = in[0] * success_.finish(eta).value + failures * failure_.finish(eta).value + 0.0;
    }
    return all(least(min(in[0], failures)) >= 0.0 && is_finite(folded_sum(out[0] + eta)));
  }

 private:
  static constexpr bool is_logit = std::is_same_v<Link, Logit>;

  typename Link::template LogCdf<0, V> success_;
  std::conditional_t<is_logit, OneStep, typename Link::template LogSf<0, V>> failure_;
};

template <class Link, class V>
struct ShortcutOf<CountRecord<binomial::GivenEta<Link>, 0, false>, V> {
  static constexpr bool shares_work = std::is_same_v<Link, Logit> || !Link::symmetric;
  using Type = std::conditional_t<shares_work, BothOutcomes<Link, V>, BernoulliValue<Link, V>>;
};

}  // namespace stablelik::STABLELIK_TARGET
