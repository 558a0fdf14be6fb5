"""A study: many videos, each with its own scale, zones and group, measured into one table."""
