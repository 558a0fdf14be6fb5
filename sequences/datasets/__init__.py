"""Videos with ground truth, in the layouts of the public benchmarks."""
