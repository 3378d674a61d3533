"""Mitotic figures in H&E: a cascade of two residual networks, and the count in the hotspot."""
