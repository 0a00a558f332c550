"""Binomial and Poisson regression: the hooks that put each on the fits' engine."""
