"""Diagnostic plots. They need matplotlib, which is imported when the first one is drawn."""

from ._censored import censored_diagnostics

__all__ = ["censored_diagnostics"]
