"""statsmodels' answers: its GLM links and families, and the cell of its ordered model."""

import statsmodels
from adapter import Functions, answer
from scipy import stats
from statsmodels.genmod.families import links
from statsmodels.miscmodels.ordinal_model import OrderedModel

LINKS = {
    "logit": (links.Logit(), stats.logistic),
    "probit": (links.Probit(), stats.norm),
    "loglog": (links.LogLog(), stats.gumbel_r),
    "cloglog": (links.CLogLog(), stats.gumbel_l),
    "cauchit": (links.Cauchy(), stats.cauchy),
}

FUNCTIONS: Functions = {}
for name, (link, dist) in LINKS.items():
    FUNCTIONS[f"links.{name}.cdf"] = link.inverse
    FUNCTIONS[f"links.{name}.pdf"] = link.inverse_deriv
    FUNCTIONS[f"links.{name}.ppf"] = link
    FUNCTIONS[f"links.{name}.cell"] = OrderedModel([0, 1, 2], None, distr=dist).prob

if __name__ == "__main__":
    answer(f"statsmodels {statsmodels.__version__}", FUNCTIONS)
