"""The self-training widget."""
