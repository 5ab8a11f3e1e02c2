"""Fetching the published datasets."""

import hashlib
import http.client
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from daastar.errors import InputError
from daastar.files import atomic_write

MAPS_HOME = (
    "https://github.com/omron-sinicx/planning-datasets/raw/a982a041181ea8dec7746b351810587d304c7949/data"
)
GAMES_HOME = "https://github.com/archettialberto/tilebased_navigation_datasets/raw/384900fd82d8404a6eb0deb326412755620f3747"
HOMES = {"mpd": MAPS_HOME, "tmpd": MAPS_HOME, "csm": MAPS_HOME, "warcraft": GAMES_HOME, "pokemon": GAMES_HOME}
MPD_SHA256 = {
    "alternating_gaps": "3f105d69d68a35738084e658911c877ae09d6ce55c2ea63fa070517cd47ae35e",
    "bugtrap_forest": "0791b86d787c4f23167b7590b58cecffc51605af08210fafaa5067d2e88318f1",
    "forest": "6ec48417fe4d4845e4b73df4c1be0fb2c9cfaedbb456e2c54ae6f49c404361fc",
    "gaps_and_forest": "5e70877db317fd8c1d697015d8886cf11793664e43c61fb20477d5b41bfa2775",
    "mazes": "8153402e23dc20098d4f4135de34b5c88316b36e56f5d0c8d59410307499b426",
    "multiple_bugtraps": "a68a2e2dc65a639b12bb1458ca256972d89859990c65b60d6fd733278e01f32c",
    "shifting_gaps": "957512936811284f63d2bd9f2d5d533e517b87af9a4f30d8cf307b98af7302e1",
    "single_bugtrap": "addc67d04432b60f360c275fea43f1b80b77bdb6f5590dbacaf4af532ea020a3",
}
# Each set's files below its home. A digest is a SHA-256, or git's id of the file, which is a SHA-1.
DIRECT = {
    "mpd": {f"mpd/{family}_032_moore_c8.npz": digest for family, digest in MPD_SHA256.items()},
    "tmpd": {"mpd/all_064_moore_c16.npz": "8daf415024a15c0287ba198ba282f87276021b4a"},
    "csm": {"street/mixed_064_moore_c16.npz": "68f0a90595a3e9117b67e5202d4e965ebc6802dd"},
    "warcraft": {
        "warcraft/train.npz": "80cd3a0294005ec20e7cea4df5eaed8ec10a494a",
        "warcraft/val.npz": "d7b569437c6cc220e613de25aee256d8211a4998",
        "warcraft/test.npz": "2bd2785fc856a049bf221ff89e0a64cb51a966d5",
    },
    "pokemon": {
        "pkmn/train.npz": "638f58e82bc802f62171118c7abed376727d5f68",
        "pkmn/val.npz": "4df063ada42723cf3eef4c5b2407d6a856269527",
        "pkmn/test.npz": "b1b8e6d93cfde6be364b634875eb30a8bcbdc095",
    },
}
BY_HAND = {  # where to get each, and what to put in its folder
    "sdd": ("https://cvgl.stanford.edu/projects/uav_data/", "the folder annotations"),
    "aug-tmpd": ("https://github.com/AIRI-Institute/TransPath", "the folders train, val and test"),
    "street": ("https://movingai.com/benchmarks/street/", "the files <city>_<0, 1 or 2>_256.map"),
}
CHUNK_BYTES = 1 << 18
MAX_BYTES = 2 << 30
TIMEOUT_SECONDS = 60

Report = Callable[[str, int, int | None], None]  # (file name, bytes so far, bytes in all)


def download(
    name: str, folder: Path, mirror: str | None = None, report: Report = lambda *_: None
) -> Iterator[Path]:
    """Fetch the files of a published set that `folder` lacks.

    Args:
        name: A key of `DIRECT`.
        folder: Where the files go.
        mirror: The address of another copy of the set's home.
        report: Called as the bytes arrive.

    Yields:
        Each file, once it is there and matches its digest.

    Raises:
        InputError: The set has no direct link, the download fails, or a file does not match.
    """
    if name in BY_HAND:
        source, files = BY_HAND[name]
        raise InputError(f"{name} has no direct link: get it from {source} and put {files} in {folder}")
    home = mirror or HOMES[name]
    if not home.startswith(("https://", "http://")):
        raise InputError(f"the mirror {home} must begin with https:// or http://")
    for remote, digest in DIRECT[name].items():
        file = folder / Path(remote).name
        if not file.exists():
            url = f"{home.rstrip('/')}/{remote}"
            with atomic_write(file) as scratch:
                _fetch(url, scratch, file.name, report)
                if not _matches(scratch, digest):
                    raise InputError(
                        f"{url} failed its checksum, and nothing was kept; try again, or use --mirror"
                    )
        elif not _matches(file, digest):
            raise InputError(f"{file} exists but fails its checksum; delete it, or choose another --out")
        yield file


def _fetch(url: str, scratch: Path, name: str, report: Report) -> None:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, scratch.open("wb") as file:
            total = response.length
            while chunk := response.read(CHUNK_BYTES):
                file.write(chunk)
                if max(file.tell(), total or 0) > MAX_BYTES:
                    raise ValueError(f"it is over the limit of {MAX_BYTES >> 30} GB")
                report(name, file.tell(), total)
            if file.tell() < (total or 0):
                raise ValueError(f"the connection closed after {file.tell()} of {total} bytes")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"could not download {url} ({error}); try again, or use --mirror") from None


def _matches(file: Path, digest: str) -> bool:
    hasher = hashlib.sha256()
    if len(digest) != 2 * hasher.digest_size:  # Git hashes a header before the content.
        hasher = hashlib.sha1(b"blob %d\0" % file.stat().st_size)
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: hasher).hexdigest() == digest
