"""What the graph alone tells: components, periods, layers, the fold and coverability."""
