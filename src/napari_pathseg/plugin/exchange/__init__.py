"""Slides and annotations, into napari and out of it."""
