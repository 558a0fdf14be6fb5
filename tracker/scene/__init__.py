"""What all targets share: the light, the camera, and who covers whom."""
