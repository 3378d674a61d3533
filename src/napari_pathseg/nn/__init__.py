"""The residual networks' shared machinery. Only this package imports torch."""
