"""What every plot shares: the figure, the colours, and users' text kept as text."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any kind of colour vision can tell apart.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"


def new_figure(**options: Any) -> "Figure":
    """A pyplot figure, so that plt.show() and notebooks display it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install 'stablelik[plot]'.") from error
    return pyplot.figure(layout="constrained", **options)


def plain(text: object) -> str:
    """Text that matplotlib shows as it is, and does not read as a formula."""
    return str(text).replace("$", r"\$")
