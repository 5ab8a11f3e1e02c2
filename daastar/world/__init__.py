"""3D worlds: their readers and generators, 3DSIC slices, and least-energy routes."""

from daastar.world import energy
from daastar.world.boxes import from_boxes
from daastar.world.compression import BETAS, DEFAULT_BETA, check_beta, compress, slice_image
from daastar.world.files import load_world
from daastar.world.generators import city, cruise_altitude, forest
from daastar.world.heights import from_heights
from daastar.world.voxels import World, check_voxel

__all__ = [
    "BETAS",
    "DEFAULT_BETA",
    "World",
    "check_beta",
    "check_voxel",
    "city",
    "compress",
    "cruise_altitude",
    "energy",
    "forest",
    "from_boxes",
    "from_heights",
    "load_world",
    "slice_image",
]
