"""Reward machines: simple (Definition 4), standard and stochastic."""
