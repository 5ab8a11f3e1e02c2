"""The Moving AI Lab's benchmark formats: maps and scenarios, in 2D and 3D."""

from pathlib import Path

import numpy as np

from daastar.errors import InputError


def read_map(path: str | Path) -> np.ndarray:
    """A `.map` file as (H, W) bool, True where free."""
    words = Path(path).read_text(encoding="utf-8-sig", errors="replace").split()
    header, rows = dict(zip(words[:6:2], words[1:6:2], strict=False)), words[7:]
    if words[6:7] != ["map"] or not all(header.get(side, "").isdecimal() for side in ("height", "width")):
        raise InputError(
            f"{path} is not a Moving AI map: it must begin with type, height, width and map lines"
        )
    height, width = int(header["height"]), int(header["width"])
    if len(rows) != height or any(len(row) != width for row in rows):
        raise InputError(f"{path} does not hold the {height} rows of {width} cells that its header declares")
    tiles = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(height, width)
    return np.isin(tiles, list(b".GS"))
