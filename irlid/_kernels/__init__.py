"""Compiled kernels, built from src/: arrays in, arrays or numbers out."""
