"""The DPC superpixel widget."""
