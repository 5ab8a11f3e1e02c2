"""Map files in (images, ROS, Moving AI, NumPy arrays), and plans out (JSON, CSV)."""
