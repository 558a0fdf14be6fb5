"""The two papers' trackers, as published."""
