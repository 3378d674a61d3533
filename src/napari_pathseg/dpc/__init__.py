"""Superpixels, and their clustering by density peaks."""
