"""Semi-supervised segmentation from a few strokes or clicks."""
