"""Running a tracker over a source, and writing as it goes."""
