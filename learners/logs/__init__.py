"""Steps that were recorded elsewhere, as an environment."""
