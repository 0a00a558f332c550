"""What stablelik.jax and stablelik.torch share: which kernel a call runs, and its derivatives."""
