"""All that knows napari."""
