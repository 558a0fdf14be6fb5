"""From boxes and ground truth to scores."""
