"""Retinal vessels: finding them, measuring them and training on them."""
