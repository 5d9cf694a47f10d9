"""The metadata that makes a player wrap an equirectangular picture around the viewer.

See github.com/google/spatial-media for video, and Google's Photo Sphere XMP for JPEG. PyAV cannot write the
video's, so the track is given a long title, whose room is then traded for it. Nothing else in the file moves.
"""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

_RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
_FACTS = {
    "Spherical": "true",
    "Stitched": "true",
    "StitchingSoftware": "splatrender",
    "ProjectionType": "equirectangular",
}
_XML = (
    f'<?xml version="1.0"?><rdf:SphericalVideo {_RDF} xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    + "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in _FACTS.items())
    + "</rdf:SphericalVideo>"
)
_XML_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")

# Matroska's elements, and a Projection that holds ProjectionType 1, equirectangular.
_SEGMENT, _TRACKS, _TRACK, _NAME, _VIDEO = map(bytes.fromhex, ("18538067", "1654ae6b", "ae", "536e", "e0"))
_PROJECTION = bytes.fromhex("7670 84 7671 81 01")


def xmp(size: tuple[int, int]) -> bytes:
    """For a JPEG."""
    width, height = size
    facts = {
        "ProjectionType": "equirectangular",
        "UsePanoramaViewer": "True",
        "FullPanoWidthPixels": width,
        "FullPanoHeightPixels": height,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
        "CroppedAreaLeftPixels": 0,
        "CroppedAreaTopPixels": 0,
    }
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {_RDF}>'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/">'
        + "".join(f"<GPano:{name}>{value}</GPano:{name}>" for name, value in facts.items())
        + "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def track_metadata(matroska: bool) -> dict[str, str]:
    """What the track must be written with, for `mark_video` to find room in it."""
    if matroska:
        return {"title": "-" * (len(_PROJECTION) - len(_NAME) - 1), "spherical-video": _XML}
    return {"title": "-" * 1024}


def mark_video(path: Path, matroska: bool) -> None:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        (_mark_matroska if matroska else _mark_mp4)(data)


def _mark_mp4(data: mmap.mmap) -> None:
    """Version 2 goes into the sample entry, and version 1, for older players, into the track."""
    version = bytes(4)
    projection = _box(b"proj", _box(b"prhd", version + bytes(12)) + _box(b"equi", version + bytes(16)))
    added = _box(b"st3d", version + b"\0") + _box(
        b"sv3d", _box(b"svhd", version + b"splatrender\0") + projection
    )

    def grown(box: slice, path: list[bytes]) -> bytes:
        kind = data[box.start - 4 : box.start]
        if kind == b"stsd":  # a version and a count, then the one sample entry
            [(codec, entry)] = _boxes(data, slice(box.start + 8, box.stop))
            # QuickTime may end an entry with four zero bytes, after which players stop reading.
            fixed, inner = (
                data[entry.start : entry.start + 78],
                _boxes(data, slice(entry.start + 78, entry.stop)),
            )
            kept = b"".join(_box(name, data[child]) for name, child in inner)
            return data[box.start : box.start + 8] + _box(codec, fixed + kept + added)
        children = ((name, child) for name, child in _boxes(data, box) if name != b"udta")
        return b"".join(
            _box(name, grown(child, path[1:]) if name == path[0] else data[child]) for name, child in children
        )

    track = dict(_boxes(data, dict(_boxes(data, slice(0, len(data))))[b"moov"]))[b"trak"]
    marked = grown(track, [b"mdia", b"minf", b"stbl", b"stsd"]) + _box(b"uuid", _XML_UUID + _XML.encode())
    data[track] = marked + _box(b"free", bytes(track.stop - track.start - len(marked) - 8))


def _boxes(data: mmap.mmap, within: slice) -> Iterator[tuple[bytes, slice]]:
    """Each box's type, and where its content lies."""
    at = within.start
    while at + 8 <= within.stop:
        length, kind = struct.unpack_from(">I4s", data, at)
        if length == 1:  # over 4 GiB
            [length] = struct.unpack_from(">Q", data, at + 8)
        yield kind, slice(at + 8, at + length)
        at += length


def _box(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), kind) + content


def _mark_matroska(data: mmap.mmap) -> None:
    """The track loses its Name, and its Video gains a Projection of the same length."""
    track = slice(0, len(data))
    for parent in _SEGMENT, _TRACKS, _TRACK:
        track = next(content for kind, _, content in _elements(data, track) if kind == parent)
    marked = b""
    for kind, length, content in _elements(data, track):
        if kind == _VIDEO:
            marked += (
                kind
                + (int.from_bytes(length) + len(_PROJECTION)).to_bytes(len(length))
                + data[content]
                + _PROJECTION
            )
        elif kind != _NAME:
            marked += kind + length + data[content]
    data[track] = marked


def _elements(data: mmap.mmap, within: slice) -> Iterator[tuple[bytes, bytes, slice]]:
    """Each element's ID, its length as stored, and where its content lies."""

    def number(at: int) -> bytes:
        return data[at : at + 9 - data[at].bit_length()]  # each leading zero bit is one more byte

    at = within.start
    while at < within.stop:
        kind = number(at)
        length = number(at + len(kind))
        start = at + len(kind) + len(length)
        at = start + int.from_bytes(length) - (1 << 7 * len(length))
        yield kind, length, slice(start, at)
