"""PlayCanvas's SOG, versions 1 to 3: a pixel for each splat in several WebP images, and `meta.json`."""

from collections.abc import Callable
from math import pi, sqrt
from typing import Any

import numpy as np

from splatrender.formats.assemble import in_threads
from splatrender.formats.header_comments import read_comments
from splatrender.formats.reader import (
    DEGREE_4_NOTE,
    OPACITY_NOTE,
    SH_C0,
    SH_COEFFICIENTS,
    Options,
    Rows,
    Unreadable,
    damaged,
    fractions,
    from_smallest_three,
    parse_json,
    sigmoid,
    to_half,
)
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.sog_files import Bundle, Folder, decode_image, open_files
from splatrender.formats.unpack import check_count
from splatrender.model.scene import Scene

_IMAGES = {"means": 2, "scales": 1, "quats": 1, "sh0": 1, "shN": 2}  # how many each section has
_PALETTE_ROW = 64  # entries in each row of the image of centroids
_MAX_PALETTE = 1 << 18
_BYTES = np.arange(256, dtype=np.uint8)


def read(file: SceneFile, options: Options) -> Rows:
    with open_files(file) as files, np.errstate(all="ignore"):
        meta = parse_json(files.meta, "meta.json")
        if not isinstance(meta, dict) or "means" not in meta:
            raise Unreadable(
                "this JSON is not the meta.json of a SOG scene; a camera file goes after `cameras`"
            )
        try:
            return _read(meta, files)
        except KeyError as key:
            raise damaged(f"meta.json lacks {key}") from None
        except (TypeError, ValueError, IndexError, AttributeError, OverflowError):
            raise damaged("a value in meta.json is of the wrong kind or length") from None


def _read(meta: dict[str, Any], files: Folder | Bundle) -> Rows:
    version = meta.get("version", 1)
    if version not in (1, 2, 3):
        raise Unreadable(
            f"this is SOG version {version!r:.20}, and splatrender reads 1 to 3; convert it to a PLY"
        )
    for name, section in meta.items():
        if name not in (*_IMAGES, "extras") and isinstance(section, dict) and "files" in section:
            raise Unreadable(
                f"splatrender cannot play this SOG's {name!r:.40} images; export one file per frame"
            )
    count = _whole(meta["means"]["shape"][0] if version == 1 else meta["count"])
    low, high = (np.array(meta["means"][end], np.float64).reshape(3, 1) for end in ("mins", "maxs"))
    if not np.isfinite(high - low).all():
        raise damaged("the bounds of the means in meta.json are not finite")
    images = _images(meta, files, count)
    scales = _per_channel(np.exp(_values(meta["scales"], version, 3)))
    f_dc = _values(meta["sh0"], version, 4)
    colours = _per_channel(0.5 + SH_C0 * f_dc[:3])
    opacities = [sigmoid(f_dc[3]), fractions(_BYTES), np.minimum(1, (_BYTES / 204) ** 2)][int(version) - 1]
    palette = _palette(meta["shN"], version, images["shN", 0]) if ("shN", 0) in images else None
    stated = read_comments([*meta.get("comments", []), f"antialiased {meta.get('model') == 'antialiased':d}"])
    notes = [DEGREE_4_NOTE] if palette is not None and meta["shN"].get("bands") == 4 else []
    notes += [OPACITY_NOTE] if version == 3 and meta.get("opacity", {}).get("max", 1) > 1 else []

    def decode(rows: slice) -> Scene:
        def channels(section: str, index: int = 0) -> np.ndarray:
            return np.ascontiguousarray(images[section, index].reshape(-1, 4)[rows].T)

        steps = channels("means", 1)[:3].astype(np.uint16) << 8 | channels("means")[:3]
        warped = (low + (high - low) / 65535 * steps).astype(np.float32)
        rgba, sh = channels("sh0"), None
        if palette is not None:
            labels = images["shN", 1].view("<u4").ravel()[rows] & (0xFFFFFF if version == 3 else 0xFFFF)
            sh = palette.take(labels, axis=0, mode="clip")
        return Scene(
            means=np.copysign(np.expm1(np.abs(warped)), warped).T,
            scales=scales(channels("scales")),
            rotations=(_exponential_map if version == 3 else _smallest_three)(channels("quats")),
            opacities=opacities.take(rgba[3]),
            colours=colours(rgba),
            sh=sh,
            format=f"SOG v{int(version)}",
            sources=tuple(files.sources),
            notes=tuple(notes),
            **stated,
        )

    return Rows(count, decode)


def _whole(number: float) -> int:
    if number < 0 or number != int(number):
        raise ValueError
    return int(number)


def _images(meta: dict[str, Any], files: Folder | Bundle, count: int) -> dict[tuple[str, int], np.ndarray]:
    """Each image by its section and its place there. Sizes are checked before anything is unpacked."""
    check_count(count)
    has_sh = bool(meta.get("shN")) and meta["shN"].get("bands") != 0
    keys = [(name, i) for name, many in _IMAGES.items() if has_sh or name != "shN" for i in range(many)]
    names = {(name, index): meta[name]["files"][index] for name, index in keys}
    max_pixels = dict.fromkeys(keys, 2 * count + (1 << 20)) | {("shN", 0): _MAX_PALETTE * SH_COEFFICIENTS[-1]}
    stored = {key: files.read(names[key], 8 * max_pixels[key]) for key in keys}
    check_count(count, sum({names[key]: size for key, (_, size) in stored.items()}.values()))

    def decode(key: tuple[str, int]) -> np.ndarray:
        image = decode_image(names[key], stored.pop(key)[0], max_pixels[key])
        if key != ("shN", 0) and image.size < 4 * count:
            raise damaged(f"{names[key]!r} has fewer pixels than the {count:,} splats")
        return image

    keys.sort(key=lambda key: -stored[key][1])  # the slowest first
    return dict(zip(keys, in_threads(decode, keys), strict=True))


def _values(section: dict[str, Any], version: int, channels: int) -> np.ndarray:
    """What each byte stands for in each channel, as (channels, 256)."""
    if version == 1:
        low, high = (np.array(section[end], np.float64).reshape(-1, 1) for end in ("mins", "maxs"))
        values = low + (high - low) * (_BYTES / 255)
    else:
        values = np.array(section["codebook"], np.float64)
        if section["codebook"][0] is None:  # minus infinity, which JSON cannot spell
            values[0] = values[1] + (values[1] - values[-1]) / 255
    return np.broadcast_to(values, (channels, 256)).astype(np.float32)


def _per_channel(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from (4, N) bytes to the (N, 3) values of the first three."""
    return lambda channels: np.stack([values[i].take(channels[i]) for i in range(3)], axis=1)


def _palette(section: dict[str, Any], version: int, centroids: np.ndarray) -> np.ndarray:
    """The SH coefficients for each label, then a row of zeros for the labels past the end."""
    coefficients = centroids.shape[1] / _PALETTE_ROW
    if coefficients not in SH_COEFFICIENTS:
        raise damaged(f"its SH centroids are {centroids.shape[1]} pixels wide, which fits no degree")
    (values,) = _values(section, version, 1)
    if not np.isfinite(values).all():
        raise damaged("its SH codebook is not finite")
    entries = centroids.reshape(-1, int(coefficients), 4)[: _whole(section.get("count", _MAX_PALETTE)), :15]
    palette = np.zeros((len(entries) + 1, entries.shape[1], 3), np.float16)
    for channel in range(3):
        palette[:-1, :, channel] = to_half(values).take(entries[..., channel])
    return palette


def _smallest_three(channels: np.ndarray) -> np.ndarray:
    """Up to version 2, alpha is 252 plus the index of the largest component."""
    rotations = from_smallest_three((fractions(channels[:3]) - 0.5) * sqrt(2), channels[3] & 3)
    rotations[channels[3] < 252] = (1, 0, 0, 0)
    return rotations


def _exponential_map(channels: np.ndarray) -> np.ndarray:
    """Version 3 stores the axis times the angle, in half turns."""
    vectors = (channels[:3].astype(np.float32) - 128) / 127
    half_turns = np.sqrt((vectors * vectors).sum(axis=0))
    return np.stack([np.cos(pi / 2 * half_turns), *(vectors * (pi / 2 * np.sinc(half_turns / 2)))], axis=1)
