"""The trackers that can be evaluated, and ours in other toolkits' shapes."""
