"""Many sources at once: finding them, running them here or elsewhere, and outliving bad ones."""
