"""Where frames come from and where tracks go."""
