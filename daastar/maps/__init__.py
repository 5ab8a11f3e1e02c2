"""Readers of map files: images, ROS maps, Moving AI maps and scenarios, and NumPy arrays."""
