"""Grid search. Only `layer` imports torch."""
