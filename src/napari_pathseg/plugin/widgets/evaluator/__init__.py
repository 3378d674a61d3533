"""The metric evaluator's widget."""
