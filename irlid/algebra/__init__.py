"""Ranks and null spaces that are established, in exact or floating-point arithmetic."""
