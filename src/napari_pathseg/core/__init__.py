"""What every algorithm shares. Nothing here imports napari, Qt or torch."""
