"""The target as a shape: a blob on a plain background, or a silhouette on any other."""
