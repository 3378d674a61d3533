"""The vessel widget."""
