"""The parts of an update: state, pose, box, learning and confidence."""
