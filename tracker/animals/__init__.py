"""Look-alike animals under a still camera, found from their number alone. Start at discover.py."""
