"""Frames from video files, image folders, stacks, cameras and streams."""
