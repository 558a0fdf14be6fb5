"""What stands out from the background of a still camera: kernels over 2-D uint8 arrays of grey levels."""
