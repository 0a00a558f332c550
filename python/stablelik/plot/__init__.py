"""Diagnostic plots. They need matplotlib, which is imported when the first one is drawn."""
