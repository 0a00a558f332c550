"""Dask and automatic differentiation. They are handed callables and kernels' names, not models."""
