"""Map files in (pictures, ROS, Moving AI, NumPy arrays, rasters of costs), and plans out (JSON, CSV)."""

from daastar.maps.files import MapFile, load_map
from daastar.maps.keep_out import load_keep_out
from daastar.maps.movingai import Scenarios, read_scenarios
from daastar.maps.ros import RosMap

__all__ = ["MapFile", "RosMap", "Scenarios", "load_keep_out", "load_map", "read_scenarios"]
