"""Scores of a prediction against the truth. docs/evaluator.md defines each one."""
