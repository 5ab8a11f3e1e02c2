"""The libraries of the extra `geo`, which are optional and slow to import."""

from importlib import import_module
from types import ModuleType

from daastar.errors import InputError


def require(module: str) -> ModuleType:
    """Import a module such as "pyproj" or "rasterio.warp", or raise an `InputError` that names the extra."""
    try:
        return import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        raise InputError(f"georeferenced data needs {library}: pip install 'daastar[geo]'") from None
