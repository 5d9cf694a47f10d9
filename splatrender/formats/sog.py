"""PlayCanvas's SOG, versions 1 to 3: a pixel for each splat in several WebP images, and `meta.json`."""

from collections.abc import Callable
from functools import partial
from math import pi, sqrt
from typing import Any

import numpy as np

from splatrender.formats.fields import parse_json
from splatrender.formats.header_comments import model_fields, read_comments
from splatrender.formats.reader import (
    DEGREE_4_NOTE,
    OPACITY_NOTE,
    SH_C0,
    SH_COEFFICIENTS,
    NotSplats,
    Options,
    Rows,
    Unreadable,
    damaged,
    fractions,
    from_smallest_three,
    holding,
    sigmoid,
    to_half,
)
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.sog_files import Bundle, Folder, decode_image, image_width
from splatrender.formats.unpack import check_count
from splatrender.model.scene import Scene
from splatrender.parallel import in_threads

_IMAGES = {"means": 2, "scales": 1, "quats": 1, "sh0": 1, "shN": 2}  # how many each section has
_CENTROIDS = ("shN", 0)
_PALETTE_ROW = 64  # entries in each row of the image of centroids
_MAX_PALETTE = 1 << 18
_BYTES = np.arange(256, dtype=np.uint8)


Images = dict[tuple[str, int], np.ndarray]  # by their section, and their place in its list of files


def read(file: SceneFile, options: Options, **stated: Any) -> Rows:
    """`stated` holds the fields of the scene that a streamed SOG sets for all its chunks."""
    files = Bundle(file) if file.starts(b"PK") else Folder(file)
    meta = parse_json(files.meta)
    if not isinstance(meta, dict) or "means" not in meta:
        raise NotSplats("this JSON is not a scene or a stage; a camera file goes after `cameras`")
    try:
        with np.errstate(all="ignore"):
            return _read(meta, files, stated)
    except KeyError as key:
        raise damaged(f"meta.json lacks {key}") from None
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError):
        raise damaged("a value in meta.json is of the wrong kind or length") from None


def _read(meta: dict[str, Any], files: Folder | Bundle, stated: dict[str, Any]) -> Rows:
    version = meta.get("version", 1)
    if version not in (1, 2, 3):
        raise Unreadable(
            f"this is SOG version {version!r:.20}, and splatrender reads 1 to 3; export it as a PLY"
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
    has_sh = bool(meta.get("shN")) and meta["shN"].get("bands") != 0
    keys = [(name, i) for name, many in _IMAGES.items() if has_sh or name != "shN" for i in range(many)]
    read_images = _image_reader(meta, files, count, keys)
    images: Images = dict.fromkeys(keys, np.empty((0, 0, 4), np.uint8))
    scales = _per_channel(np.exp(_values(meta["scales"], version, 3)))
    f_dc = _values(meta["sh0"], version, 4)
    colours = _per_channel(0.5 + SH_C0 * f_dc[:3])
    opacities = [sigmoid(f_dc[3]), fractions(_BYTES), np.minimum(1, (_BYTES / 204) ** 2)][int(version) - 1]
    own = read_comments(meta.get("comments", [])) | model_fields(meta.get("model"))
    stated = own | {"format": f"SOG v{int(version)}"} | stated
    palette = _Palette(meta["shN"], version, files) if has_sh else None
    if palette:
        images[_CENTROIDS] = palette.blank
    notes = [DEGREE_4_NOTE] if palette and palette.coefficients > 15 else []
    notes += [OPACITY_NOTE] if version == 3 and meta.get("opacity", {}).get("max", 1) > 1 else []

    def unpack() -> Images:
        unpacked = read_images()
        return unpacked | ({_CENTROIDS: palette.entries(unpacked[_CENTROIDS])} if palette else {})

    def decode(rows: slice) -> Scene:
        def channels(section: str, index: int = 0) -> np.ndarray:
            return np.ascontiguousarray(images[section, index].reshape(-1, 4)[rows].T)

        steps = channels("means", 1)[:3].astype(np.uint16) << 8 | channels("means")[:3]
        warped = (low + (high - low) / 65535 * steps).astype(np.float32)
        rgba, sh = channels("sh0"), None
        if palette:
            labels = images["shN", 1].view("<u4").ravel()[rows] & (0xFFFFFF if version == 3 else 0xFFFF)
            sh = images[_CENTROIDS].take(labels, axis=0, mode="clip")
        return Scene(
            means=np.copysign(np.expm1(np.abs(warped)), warped).T,
            scales=scales(channels("scales")),
            rotations=(_exponential_map if version == 3 else _smallest_three)(channels("quats")),
            opacities=opacities.take(rgba[3]),
            colours=colours(rgba),
            sh=sh,
            notes=tuple(notes),
            **stated,
        )

    return Rows(count, decode, partial(holding, images, unpack))


def _whole(number: float) -> int:
    if number < 0 or number != int(number):
        raise ValueError
    return int(number)


def _image_reader(
    meta: dict[str, Any], files: Folder | Bundle, count: int, keys: list[tuple[str, int]]
) -> Callable[[], Images]:
    """Find each image and check its size, before anything is unpacked."""
    check_count(count)
    names = {(name, index): meta[name]["files"][index] for name, index in keys}
    max_pixels = dict.fromkeys(keys, 2 * count + (1 << 20)) | {_CENTROIDS: _MAX_PALETTE * SH_COEFFICIENTS[-1]}
    stored = {key: files.find(names[key], 8 * max_pixels[key]) for key in keys}
    check_count(count, sum({names[key]: image.size for key, image in stored.items()}.values()))

    def decode(key: tuple[str, int]) -> np.ndarray:
        image = decode_image(names[key], stored[key].read(), max_pixels[key])
        if key != _CENTROIDS and image.size < 4 * count:
            raise damaged(f"{names[key]!r} has fewer pixels than the {count:,} splats")
        return image

    keys = sorted(keys, key=lambda key: -stored[key].size)  # the slowest first
    return lambda: dict(zip(keys, in_threads(decode, keys), strict=True))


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


class _Palette:
    """The SH coefficients that the splats' labels choose from."""

    def __init__(self, section: dict[str, Any], version: int, files: Folder | Bundle) -> None:
        name = section["files"][0]
        self._width = image_width(name, files.find(name, 8 * _MAX_PALETTE * SH_COEFFICIENTS[-1]).read())
        if self._width / _PALETTE_ROW not in SH_COEFFICIENTS[1:]:
            raise damaged(f"its SH centroids are {self._width} pixels wide, which fits no degree")
        (values,) = _values(section, version, 1)
        if not np.isfinite(values).all():
            raise damaged("its SH codebook is not finite")
        self.coefficients = self._width // _PALETTE_ROW
        self.blank = np.zeros((1, min(self.coefficients, 15), 3), np.float16)
        self._values = to_half(values)
        self._count = _whole(section.get("count", _MAX_PALETTE))

    def entries(self, centroids: np.ndarray) -> np.ndarray:
        """The coefficients for each label, then a row of zeros for the labels past the end."""
        if centroids.shape[1] != self._width:
            raise damaged("its SH centroids changed while they were read")
        entries = centroids.reshape(-1, self.coefficients, 4)[: self._count, :15]
        palette = np.zeros((len(entries) + 1, *self.blank.shape[1:]), np.float16)
        for channel in range(3):
            palette[:-1, :, channel] = self._values.take(entries[..., channel])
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
