"""Objectives as rewards, for other RL libraries."""
