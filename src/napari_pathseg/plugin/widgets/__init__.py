"""One widget for each algorithm."""
