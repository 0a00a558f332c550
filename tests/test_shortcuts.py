"""Array loops take a shortcut until they meet a rare or invalid record. No result may show it."""

import numpy as np
import pytest

import stablelik as sl

SIZE = 1100
#: In the first pack, at the edges of packs and of blocks, and in the last pack.
PLACES = [0, 15, 32, 300, 511, 512, SIZE - 1]
RNG = np.random.default_rng(0)
X, GAP = RNG.normal(0, 2, SIZE), 10 ** RNG.uniform(-8, 0.5, SIZE)
FLAGS, LEVELS = RNG.integers(2, size=SIZE).astype(float), RNG.integers(41, size=SIZE).astype(float)
ONES, VALUES = np.ones(SIZE), np.exp(X)


def stacked(terms):
    return np.array(list(vars(terms).values()))


def bernoulli(link):
    return lambda y, trials, eta: sl.binomial.pointwise(y, trials, eta=eta, link=link)


def curve(link):
    return lambda y, trials, eta: stacked(sl.binomial.derivatives(y, trials, eta=eta, link=link))


def slopes(y, trials, eta):
    return stacked(sl.binomial.derivatives(y, trials, eta=eta, fields=("d_eta", "d2_eta")))


def ordinal(level, highest, eta):
    return sl.ordinal.pointwise(level, np.linspace(3, -3, 40), eta, highest=highest)


def censored(dist):
    def call(lower, upper, prediction, scale):
        obs = sl.Observations(lower, upper)
        return stacked(sl.censored.derivatives(obs, prediction, scale, dist=dist))

    return call


def bql(dist):
    def call(prediction, scale, low):
        obs = sl.Observations.from_limits(VALUES + 1, lloq=1.0, below=FLAGS > 0)
        return sl.residuals.bql_probability(
            obs, prediction, scale, dist=dist, truncation=(low, np.inf)
        )

    return call


TRIALS = (FLAGS, ONES, X), [(2, 3, 0.5), (1, 1, np.inf)]
BAD_TRIALS = [(2, 1, 0), (0.5, 1, 0), (-1, 1, 0), (np.nan, 1, 0), (1, 1, np.nan)]
BAD_PARAMETERS = [(np.nan, 1), (np.inf, 1), (1, 0), (1, -1), (1, np.inf), (1, np.nan)]
RECORDS = (
    np.where(FLAGS * (X < 0), -np.inf, VALUES),
    np.where(FLAGS * (X > 0), np.inf, VALUES),
    VALUES[::-1],
    GAP + 0.5,
)


def quantile(dist):
    def call(lower, upper, prediction, scale, fraction):
        obs = sl.Observations(lower, upper)
        return sl.residuals.quantile(obs, prediction, scale, dist=dist, fraction=fraction)

    return call


#: A function, its usual arguments, rare records and invalid ones.
CASES = {
    **{
        f"{link}.log_cell": (
            sl.links.get(link).log_cell,
            (X, X + GAP, GAP),
            [(0.5, 0.5, 1e-310), (np.inf, np.inf, 0)],
            [],
        )
        for link in ("logit", "probit", "loglog", "cloglog", "cauchit")
    },
    "logdiffexp": (sl.special.logdiffexp, (X, X - GAP), [(-np.inf, -np.inf)], []),
    **{
        f"Bernoulli {link}": (bernoulli(link), *TRIALS, BAD_TRIALS)
        for link in ("logit", "probit", "loglog", "cloglog", "cauchit")
    },
    **{
        f"binomial {link} without constant": (
            lambda y, trials, eta, link=link: sl.binomial.pointwise(
                y, trials, eta=eta, link=link, constant=False
            ),
            (LEVELS * FLAGS / 3, LEVELS, X),
            [(2, 2, np.inf), (0, 3, -np.inf), (1e308, 1.5e308, -800)],
            [(2, 1, 0), (-1, 1, 0), (np.nan, 1, 0), (1, np.nan, 0), (1, np.inf, 0), (0, 0, np.nan)],
        )
        for link in ("logit", "loglog", "cloglog")
    },
    "log1pmx": (sl.special.log1pmx, (VALUES - 1,), [(1e40,), (np.inf,)], []),
    **{f"{link} curve": (curve(link), *TRIALS, BAD_TRIALS) for link in ("logit", "probit")},
    "logit slopes": (slopes, *TRIALS, BAD_TRIALS),
    "ordinal": (
        ordinal,
        (LEVELS, LEVELS, X),
        [(3, 5, 0)],
        [(41, 41, 0), (-1, -1, 0), (0.5, 0.5, 0), (np.nan, np.nan, 0), (1, 1, np.inf)],
    ),
    **{
        f"censored {dist}": (
            censored(dist),
            RECORDS,
            [(1, 2, 1, 1), (-np.inf, np.inf, 1, 1), (1e308, 1e308, 1e300, 1e-300)],
            [(1, 1, *parameters) for parameters in BAD_PARAMETERS],
        )
        for dist in ("normal", "loglogistic", "weibull")
    },
    **{
        f"quantile {dist}": (
            quantile(dist),
            (*RECORDS[:2], VALUES * 1.1, VALUES + 1, RNG.random(SIZE)),
            [(1, 2, 1, 1, 0.5), (-np.inf, 1, 1e30, 1e-3, 0.5), (-np.inf, 1, 1, 1, 0)],
            [(1, 1, *parameters, 0.5) for parameters in BAD_PARAMETERS]
            + [(1, 1, 1, 1, bad) for bad in (-0.1, 1.1, np.nan)],
        )
        for dist in ("normal", "lognormal", "logistic", "weibull")
    },
    **{
        f"bql_probability {dist}": (
            bql(dist),
            (VALUES, GAP + 0.5, -np.inf * ONES),
            [(1, 1, 0.5)],
            [(*parameters, -np.inf) for parameters in BAD_PARAMETERS],
        )
        for dist in ("normal", "weibull")
    },
}


def with_record(arguments, place, record):
    changed = np.array(arguments)
    changed[:, place] = record
    return changed


@pytest.mark.parametrize("name", CASES)
def test_a_rare_record_changes_no_other(name):
    function, usual, rare_records, _ = CASES[name]
    plain = function(*usual)
    for record in rare_records:
        among_its_like = function(*with_record(usual, slice(None), np.c_[list(record)]))
        for place in PLACES:
            expected = plain.copy()
            expected[..., place] = among_its_like[..., place]
            assert function(*with_record(usual, place, record)).tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[3]])
def test_an_invalid_record_is_found(name):
    function, usual, _, invalid_records = CASES[name]
    for record in invalid_records:
        for place in PLACES:
            with pytest.raises(sl.DomainError, match=rf"\[{place}\]"):
                function(*with_record(usual, place, record))
