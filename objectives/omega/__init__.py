"""Automata on infinite words: from formulas, and from and to HOA files."""
