"""The snapshot classifier: its inputs, its network and its saved form."""
