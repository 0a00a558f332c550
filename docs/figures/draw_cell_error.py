"""Draws cell-error.png: the error of a log cell against its width."""

from pathlib import Path

import mpmath as mp
import numpy as np
from matplotlib.figure import Figure
from scipy import special

import stablelik as sl

LOST = 10.0
PANELS = [
    ("probit", 1.0, special.ndtr, mp.ncdf),
    ("probit", 7.0, special.ndtr, mp.ncdf),
    ("logit", 10.0, special.expit, mp.sigmoid),
]

widths = np.logspace(-20, 0, 161)
figure = Figure(figsize=(9, 3.4), layout="constrained")
panels = figure.subplots(1, 3, sharey=True)
for axes, (name, lower, cdf, exact_cdf) in zip(panels, PANELS, strict=True):
    link, upper = sl.links.get(name), lower + widths
    with np.errstate(divide="ignore"):
        answers = {
            "log(cdf(upper) - cdf(lower))": np.log(cdf(upper) - cdf(lower)),
            "log_cell(lower, upper)": link.log_cell(lower, upper),
            "log_cell(lower, upper, width)": link.log_cell(lower, upper, widths),
        }
    with mp.workdps(80):
        exact = [mp.log(exact_cdf(mp.mpf(lower) + w) - exact_cdf(lower)) for w in widths]
        for label, answer in answers.items():
            errors = [min(float(abs(a - e)), LOST) for a, e in zip(answer, exact, strict=True)]
            axes.loglog(widths, errors, ".", markersize=3, label=label)
    axes.set(title=f"{name}, lower = {lower:g}", xlabel="width", ylim=(1e-18, 100))
panels[0].set_ylabel("error of the log cell (top row: -inf)")
figure.legend(
    *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=3
)
figure.savefig(Path(__file__).with_name("cell-error.png"), dpi=90)
