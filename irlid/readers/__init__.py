"""Files and foreign objects, read into raw arrays for `Domain` to validate."""
