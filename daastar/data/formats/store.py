"""The HDF5 store, which holds whatever `daastar data build` makes. docs/data.md gives its layout."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from isal import isal_zlib

from daastar.data.arrays import MAX_DEFLATE_RATIO, BadContent, Rows, check_entry, finite, reading
from daastar.data.problems import Layout, ProblemSet, Split
from daastar.data.scenes import Video, videos_in_split
from daastar.data.sets import PathSet, PolicySet
from daastar.data.walks import MOVES
from daastar.search.compiled import map_threaded
from daastar.versions import check_version

FORMAT, VERSION = "daastar-problems", 1
BY_VIDEO = "videos"  # In place of a split: the set is split when it is opened, by `scenes`.
DEFLATE_LEVEL = 1
DTYPES = {
    "image": np.uint8,
    "goal": np.int16,
    "policy": np.uint8,
    "bands": np.uint8,
    "tasks": np.int32,
    "lengths": np.int32,
    "cells": np.int16,
    "probability": np.float16,
    "scene": np.int32,
    "video": np.int32,
}


@dataclass(frozen=True)
class Block:
    """Some rows of one set. Blocks of the same split, family and layout are appended to each other."""

    split: str
    family: str
    layout: Layout
    columns: dict[str, np.ndarray]
    scenes: tuple[str, ...] = ()  # the names that the column `scene` counts


def write(path: Path, blocks: Iterable[Block]) -> None:
    groups: dict[tuple, h5py.Group] = {}
    # HDF5 can crash on damaged metadata. This file version checksums all of it but strings of free length.
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=_fixed(FORMAT), version=VERSION)
        for block in blocks:
            layout = block.layout
            key = (block.split, block.family, layout)
            if key not in groups:
                groups[key] = file.create_group(f"{block.split}/{len(groups)}")
                groups[key].attrs.update(
                    family=_fixed(block.family),
                    grid_shape=layout.grid_shape,
                    neighbors=layout.neighbors,
                    corner_cutting=int(layout.corner_cutting),
                    **({"scenes": _fixed(block.scenes)} if block.scenes else {}),
                )
            for name, rows in block.columns.items():
                _append(groups[key], name, rows.astype(DTYPES[name], copy=False))


def _fixed(text: str | tuple[str, ...]) -> np.ndarray:
    return np.strings.encode(np.array(text), "utf-8", "replace")


def _text(attribute: object) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


def _append(group: h5py.Group, name: str, rows: np.ndarray) -> None:
    if name not in group:
        row = rows.shape[1:]
        chunk = (1 if rows.ndim > 2 else 4096, *row)  # A batch inflates only the maps that it takes.
        group.create_dataset(
            name, (0, *row), rows.dtype, maxshape=(None, *row), chunks=chunk, compression=DEFLATE_LEVEL
        )
    dataset = group[name]
    first = len(dataset)
    dataset.resize(first + len(rows), axis=0)
    if rows.ndim <= 2:
        dataset[first:] = rows
        return
    deflate = partial(isal_zlib.compress, level=DEFLATE_LEVEL)  # As HDF5 would, but on threads.
    for number, packed in enumerate(map_threaded(deflate, list(np.ascontiguousarray(rows))), first):
        dataset.id.write_direct_chunk((number, *[0] * (rows.ndim - 1)), packed)


def read(path: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    sets: list[ProblemSet] = []
    with _opened(path) as file:
        for group in _groups(file, split):
            sets.append(_policy_set(path, group, split) if "policy" in group else _path_set(path, group))
        for group in _groups(file, BY_VIDEO):
            sets += _path_set(path, group).on_images(videos_in_split(_videos(path, group), split, holdout))
    return sets


def scenes(path: Path) -> list[str]:
    with _opened(path) as file:
        return sorted({scene for group in _groups(file, BY_VIDEO) for scene, _ in _videos(path, group)})


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with reading(path), h5py.File(path, "r", locking=False) as file:
        if _text(file.attrs.get("format")) != FORMAT:
            raise BadContent("this HDF5 file is not a daastar store; make one with `daastar data build`")
        try:
            check_version(path, int(file.attrs["version"]), VERSION)
            yield file
        except (TypeError, IndexError, AttributeError, OverflowError) as error:  # a part of the wrong kind
            raise ValueError(error) from None


def _member(group: h5py.Group, name: str) -> h5py.HLObject:
    """HDF5 can point into other files, which a dataset has no business reading."""
    if name not in list(group):
        raise BadContent(f"{group.name} lacks {name}; build the store again")
    if isinstance(group.get(name, getlink=True), h5py.HardLink):
        member = group[name]
        if not isinstance(member, h5py.Dataset) or not (member.external or member.is_virtual):
            return member
    raise BadContent(f"{group.name}/{name} is a link, and a store must hold its own data")


def _groups(file: h5py.File, split: str) -> list[h5py.Group]:
    if split not in list(file):
        return []
    parent = _member(file, split)
    return [_member(parent, name) for name in sorted(parent, key=int)]


class _DatasetRows(Rows):
    def __init__(self, path: Path, group: h5py.Group, name: str) -> None:
        dataset = _member(group, name)
        if dataset.dtype != DTYPES[name]:
            raise BadContent(f"{dataset.name} is {dataset.dtype}, where a store has {np.dtype(DTYPES[name])}")
        check_entry(f"one chunk of {dataset.name}", dataset.chunks or (), dataset.dtype)
        room = dataset.id.get_storage_size() * MAX_DEFLATE_RATIO
        super().__init__(path.absolute(), dataset.name, dataset.shape, dataset.dtype, room)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), *self.shape[1:]), self.dtype)
        with h5py.File(self.path, "r", locking=False) as file:
            dataset = file[self.name]
            for position, index in enumerate(indices.tolist()):  # An index list makes HDF5 scan every chunk.
                rows[position] = dataset[index]
        return rows

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        with h5py.File(self.path, "r", locking=False) as file:
            dataset = file[self.name]
            yield from (dataset[first : first + size] for first in range(0, len(self), size))


def _images(path: Path, group: h5py.Group) -> tuple[Rows, Layout]:
    image = _DatasetRows(path, group, "image").expect(None, None, None, None)
    _, channels, height, width = image.shape
    rows, cols = map(int, group.attrs["grid_shape"])
    neighbors = int(group.attrs["neighbors"])
    fits = min(rows, cols) > 0 and height % rows == width % cols == 0
    if not fits or neighbors not in (4, 8) or not (channels == 3 or image.shape[1:] == (1, rows, cols)):
        raise BadContent(
            f"{image.name}, {image.shape}, does not suit a {rows} x {cols} grid of {neighbors} moves"
        )
    return image, Layout(
        (channels, height, width), (rows, cols), neighbors, bool(group.attrs["corner_cutting"])
    )


def _policy_set(path: Path, group: h5py.Group, split: Split) -> PolicySet:
    image, layout = _images(path, group)
    fields = {
        name: _DatasetRows(path, group, name).expect(len(image), *layout.grid_shape).column(convert)
        for name, convert in (("policy", _known_moves), ("bands", np.asarray))
    }
    goal = _DatasetRows(path, group, "goal").expect(len(image), 2).load()
    maps = image.expect(None, 1, None, None).column()
    return PolicySet(path, _text(group.attrs["family"]), layout, split, maps, goal, **fields)


def _known_moves(policy: np.ndarray) -> np.ndarray:
    if policy.max(initial=0) >= len(MOVES):
        raise BadContent(f"a policy holds moves from 0 to {len(MOVES) - 1}, not {policy.max()}")
    return policy


def _path_set(path: Path, group: h5py.Group) -> PathSet:
    image, layout = _images(path, group)
    lengths = _DatasetRows(path, group, "lengths").expect(None).load()
    probability = None
    if "probability" in list(group):
        probability = (
            _DatasetRows(path, group, "probability").expect(len(lengths), *layout.grid_shape).column(finite)
        )
    return PathSet(
        path,
        _text(group.attrs["family"]),
        layout,
        image.column(),
        tasks=_DatasetRows(path, group, "tasks").expect(len(image)).load(),
        lengths=lengths,
        cells=_DatasetRows(path, group, "cells").expect(None, 2).load(),
        probability=probability,
    )


def _videos(path: Path, group: h5py.Group) -> list[Video]:
    names, count = list(group.attrs["scenes"]), len(_DatasetRows(path, group, "image"))
    scene, video = (
        _DatasetRows(path, group, name).expect(count).load().tolist() for name in ("scene", "video")
    )
    if min(scene, default=0) < 0:
        raise BadContent(f"{group.name}/scene holds a negative index")
    return [(_text(names[index]), number) for index, number in zip(scene, video, strict=True)]
