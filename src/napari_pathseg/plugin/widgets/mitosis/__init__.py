"""The mitosis widget."""
