"""Temporal formulas: their syntax, and what is left of one after a letter."""
