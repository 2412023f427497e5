"""Temporal objectives that a prefix settles, exactly or by discounting."""
