"""Reading images and masks, and writing exports."""
