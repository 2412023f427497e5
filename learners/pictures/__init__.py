"""Pictures of results. Matplotlib loads only when one is drawn."""
