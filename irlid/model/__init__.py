"""`Domain`: the validated, immutable model."""
