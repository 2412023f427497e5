"""Objectives that approach an LTL formula as their discounts approach 1 (Section 5.2)."""
