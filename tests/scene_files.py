"""Small scene files of every format, written without any of the readers' code."""

import gzip
import io
import json
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement

from splatrender import SplatError, load

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

C0 = 0.28209479177387814
# Saved by PyTorch 2.13.0 as the state_dict of two 1x1 convolutions, mlp1 and mlp2, with these weights.
WEIGHTS_FILE = Path(__file__).with_name("data") / "point_cloud.pt"
HIDDEN_WEIGHTS = ((np.arange(72) * 7 % 23 - 11) / 16).reshape(6, 12)
OUTPUT_WEIGHTS = ((np.arange(18) * 5 % 13 - 6) / 8).reshape(3, 6)


def numbered(prefix, count):
    return [f"{prefix}_{index}" for index in range(count)]


def stack(columns, names):
    return np.stack([columns[name] for name in names], axis=1)


def gaussians(count=5, degree=0, extra=(), seed=0):
    """The columns of a 3DGS PLY, random."""
    names = [*"xyz", *numbered("f_dc", 3), *numbered("f_rest", 3 * (degree + 1) ** 2 - 3), "opacity"]
    names += [*numbered("scale", 3), *numbered("rot", 4), *extra]
    random = np.random.default_rng(seed)
    return {name: random.uniform(-1, 1, count).astype("f4") for name in names}


def spacetime(count=5, full=False, seed=0):
    extra = ["trbf_center", "trbf_scale", *numbered("motion", 9), *numbered("omega", 4)]
    return gaussians(count, 0, extra + full * ["f_dc_3", "f_dc_4", "f_dc_5", *numbered("f_t", 3)], seed)


def freetime(count=5):
    return gaussians(count, 1, ["time", "log_duration", *numbered("velocity", 3)])


def ply(columns, before=None, after=None, **options):
    """A PLY's bytes. `before` and `after` map the names of other elements to their columns."""
    tables = {**(before or {}), "vertex": columns, **(after or {})}
    elements = [
        PlyElement.describe(np.rec.fromarrays(list(table.values()), names=list(table)), name)
        for name, table in tables.items()
    ]
    stream = io.BytesIO()
    PlyData(elements, **options).write(stream)
    return stream.getvalue()


def compressed_ply(count=5):
    random = np.random.default_rng(0)
    axes = [*"xyz", "scale_x", "scale_y", "scale_z", *"rgb"]
    chunks = -(-count // 256)
    bounds = {
        f"{end}_{a}": random.random(chunks, "f4") + i for i, end in enumerate(["min", "max"]) for a in axes
    }
    words = ["position", "rotation", "scale", "color"]
    vertices = {f"packed_{word}": random.integers(1 << 32, size=count, dtype="u4") for word in words}
    vertices["packed_rotation"] &= 0xCFF3FCFF
    vertices["packed_rotation"] |= 0x10040100  # each of the three is small enough to be among the smallest
    sh = {name: random.integers(256, size=count, dtype="u1") for name in numbered("f_rest", 9)}
    return ply(vertices, {"chunk": bounds}, {"sh": sh})


def spz(version=3, count=5, degree=1, flags=0, extensions=b"", arrays=None, packed=True):
    random = np.random.default_rng(0)
    widths = [9, 1, 3, 3, 3 if version == 2 else 4, 3 * (degree + 1) ** 2 - 3]
    arrays = arrays or [random.bytes(count * width) for width in widths if width]
    header = struct.pack("<4sIIBBB", b"NGSP", version, count, degree, 22, flags | 2 * bool(extensions))
    if version != 4:
        data = b"".join([header, b"\0", *arrays, extensions])
        return gzip.compress(data, mtime=0) if packed else data
    streams = [zstd.compress(array) for array in arrays]
    table = [struct.pack("<QQ", len(s), count * width) for s, width in zip(streams, widths, strict=False)]
    header += struct.pack("<BI12x", len(streams), 32 + len(extensions))
    return b"".join([header, extensions, *table, *streams])


def webp(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "webp", lossless=True, exact=True, method=0)
    return stream.getvalue()


def sog(version=2, count=5):
    """A SOG's meta.json as a dict, and its images by name."""
    random = np.random.default_rng(0)
    names = {
        "means": ["l", "u"],
        "scales": ["s"],
        "quats": ["q"],
        "sh0": ["c"],
        "shN": ["centroids", "labels"],
    }
    pixels = {
        name: random.integers(256, size=(3, 4, 4), dtype="u1") for each in names.values() for name in each
    }
    pixels["q"][..., :3] = pixels["q"][..., :3] // 2 + 64
    pixels["q"][..., 3] |= 252
    pixels["labels"] &= np.array([63, 0, 0, 255], "u1")
    pixels["centroids"] = random.integers(256, size=(1, 192, 4), dtype="u1")
    meta = {section: {"files": [f"{name}.webp" for name in each]} for section, each in names.items()}
    meta["means"] |= {"mins": [-1, -2, -3], "maxs": [1, 0.5, 2]}
    if version == 1:
        meta["means"]["shape"] = [count, 3]
        meta["scales"] |= {"mins": [-5, -4, -3], "maxs": [0, 1, -1]}
        meta["sh0"] |= {"mins": [-1, -2, -1, -4], "maxs": [1, 2, 3, 5]}
        meta["shN"] |= {"mins": -1, "maxs": 0.5}
    else:
        meta |= {"version": version, "count": count}
        meta["shN"] |= {"bands": 1, "count": 60}
        for section in ("scales", "sh0", "shN"):
            meta[section]["codebook"] = [index / 64 - 2 for index in range(256)]
    return meta, {f"{name}.webp": webp(image) for name, image in pixels.items()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return stream.getvalue()


def sog_files(meta, images):
    return {"meta.json": json.dumps(meta).encode(), **images}


def splat(count=5):
    return struct.pack("<6f8B", 1, 2, 3, 0.5, 0.25, 2, 255, 51, 0, 102, 192, 128, 64, 0) * count


def splatv(count=5, padding=0):
    record = struct.pack("<3f8e4B", 1, 2, 3, 2, 0, 1, 0, 0.5, 0.25, 2, 0, 255, 51, 0, 102)
    record += struct.pack("<16e", *range(1, 10), 0, 4, 3, 2, 1, 0.5, np.inf)
    header = json.dumps([{"type": "splat", "size": 65536 * -(-count // 1024)}]).encode()
    return struct.pack("<II", 0x674B, len(header)) + header + record * count + bytes(64 * padding)


def as_json(value):
    return json.dumps(value).encode()


def streamed_sog():
    """Level 0 is 5 + 7 splats in two chunks, level 1 is 3, and the environment is 2 with no harmonics."""

    def leaf(*runs):
        return {
            "lods": {
                str(n): dict(zip(("file", "offset", "count"), run, strict=True)) for n, run in enumerate(runs)
            }
        }

    tree = {
        "children": [leaf((0, 0, 2), (1, 0, 1)), {"children": [leaf((0, 2, 3)), leaf((2, 0, 7), (1, 1, 2))]}]
    }
    chunks = {"0_0": 5, "1_0": 3, "0_1": 7}
    meta = {
        "lodLevels": 2,
        "environment": "sky.sog",
        "filenames": [f"{n}/meta.json" for n in chunks],
        "tree": tree,
    }
    sky, images = sog(count=2)
    files = {"lod-meta.json": as_json(meta), "sky.sog": zipped(sog_files(sky | {"shN": None}, images))}
    for folder, count in chunks.items():
        files |= {f"{folder}/{name}": data for name, data in sog_files(*sog(count=count)).items()}
    return files


def ksplat(columns, level, sections=1, bucket=4):
    """A 3DGS PLY's splats, once for each section: in buckets, of which the last two are partial."""
    means, count = stack(columns, "xyz"), len(columns["x"])
    rest = stack(columns, [name for name in columns if name.startswith("f_rest")] or ["x"])
    by_channel = rest.reshape(count, 3, -1) if rest.shape[1] > 1 else np.zeros((count, 3, 0))
    sh = np.hstack([by_channel[:, :, band].reshape(count, -1) for band in (slice(0, 3), slice(3, 8))])
    lengths = [bucket] * ((count - 2) // bucket) + [1, (count - 2) % bucket + 1]
    centres = np.float32([[index, 0, -index] for index in range(len(lengths))]) / len(lengths)
    steps = np.round((means - centres.repeat(lengths, axis=0)) * 32767 / 2.5) + 32767
    shape = np.hstack([np.exp(stack(columns, numbered("scale", 3))), stack(columns, numbered("rot", 4))])
    rgba = np.column_stack(
        [0.5 + C0 * stack(columns, numbered("f_dc", 3)), 1 / (1 + np.exp(-columns["opacity"]))]
    )
    arrays = [
        steps.astype("<u2") if level else means,
        shape.astype("<f2" if level else "<f4"),
        np.round(rgba * 255).astype("u1"),
        [sh.astype("<f4"), sh.astype("<f2"), np.round((sh + 1) / 3 * 255).astype("u1")][level],
    ]
    records = np.hstack([np.ascontiguousarray(array).view("u1") for array in arrays])
    buckets = np.uint32(lengths[-2:]).tobytes() + centres.tobytes() if level else b""
    layout = (bucket, len(lengths), 5, 12, 0, len(lengths) - 2, 2) if level else (0,) * 7
    section = struct.pack("<4IfH2xI4x2IH", count, count + 1, *layout, {0: 0, 9: 1, 24: 2}[sh.shape[1]])
    header = struct.pack("<2B2x4IH14x2f", 0, 1, *[sections] * 2, *[sections * count] * 2, level, -1, 2)
    body = buckets + records.tobytes() + bytes(records.shape[1])  # with room for one more
    return header.ljust(4096, b"\0") + section.ljust(1024, b"\0") * sections + body * sections


KHR = "KHR_gaussian_splatting"


def gltf_attributes(columns):
    """A 3DGS PLY's splats as the attributes of a glTF primitive."""
    rotations = stack(columns, ["rot_1", "rot_2", "rot_3", "rot_0"])
    each = sum(name.startswith("f_rest") for name in columns) // 3
    attributes = {
        "ROTATION": rotations / np.linalg.norm(rotations, axis=1, keepdims=True),
        "SCALE": np.exp(stack(columns, numbered("scale", 3))),
        "OPACITY": 1 / (1 + np.exp(-stack(columns, ["opacity"]))),
        "SH_DEGREE_0_COEF_0": stack(columns, numbered("f_dc", 3)),
    }
    for k in range(1, each + 1):
        degree = int(k**0.5)
        names = [f"f_rest_{channel * each + k - 1}" for channel in range(3)]
        attributes[f"SH_DEGREE_{degree}_COEF_{k - degree**2}"] = stack(columns, names)
    return {"POSITION": stack(columns, "xyz")} | {f"{KHR}:{name}": v for name, v in attributes.items()}


def gltf(*meshes, nodes=None, interleaved=False, space="srgb_rec709_display"):
    """The JSON and the buffer of a glTF. Each mesh is its attributes, or the bytes of an SPZ."""
    document = {
        "asset": {"version": "2.0"},
        "extensionsUsed": [KHR],
        "meshes": [],
        "accessors": [],
        "bufferViews": [],
    }
    kinds = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "f4": 5126}
    buffer = bytearray()

    def view(data, **more):
        document["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(buffer), "byteLength": len(data), **more}
        )
        buffer.extend(data + bytes(-len(data) % 4))
        return len(document["bufferViews"]) - 1

    for mesh in meshes:
        primitive = {
            "mode": 0,
            "attributes": {},
            "extensions": {KHR: {"kernel": "ellipse", "colorSpace": space}},
        }
        document["meshes"].append({"primitives": [primitive]})
        if isinstance(mesh, bytes):
            primitive["extensions"][KHR]["extensions"] = {
                f"{KHR}_compression_spz_2": {"bufferView": view(mesh)}
            }
            continue
        rows = np.hstack([np.ascontiguousarray(values).view("u1") for values in mesh.values()])
        shared, offset = interleaved and view(rows.tobytes(), byteStride=rows.shape[1]), 0
        for name, values in mesh.items():
            primitive["attributes"][name] = len(document["accessors"])
            place = (
                {"bufferView": shared, "byteOffset": offset}
                if interleaved
                else {"bufferView": view(values.tobytes())}
            )
            kind = {"componentType": kinds[values.dtype.str[1:]], "normalized": values.dtype.kind != "f"}
            shape = {"count": len(values), "type": f"VEC{values.shape[1]}".replace("VEC1", "SCALAR")}
            document["accessors"].append(place | kind | shape)
            offset += values[0].nbytes
    nodes = nodes or [{"mesh": index} for index in range(len(meshes))]
    children = [child for node in nodes for child in node.get("children", [])]
    scenes = [{"nodes": [index for index in range(len(nodes)) if index not in children]}]
    return document | {"nodes": nodes, "scenes": scenes, "buffers": [{"byteLength": len(buffer)}]}, bytes(
        buffer
    )


def glb(document, buffer):
    text = as_json(document)
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(buffer), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(buffer), b"BIN\0") + buffer


def gltf_files(document, buffer):
    return {"a.gltf": as_json(document | {"buffers": [{"uri": "the%20data.bin"}]}), "the data.bin": buffer}


def sharp(columns, **changes):
    elements = {
        "extrinsic": np.eye(4, dtype="f4").ravel(),
        "intrinsic": np.float32([80, 0, 48, 0, 81, 36, 0, 0, 1]),
        "image_size": np.uint32([96, 72]),
        "color_space": np.uint8([0]),
    }
    return ply(columns, after={name: {name: v} for name, v in (elements | changes).items() if v is not None})


def stage(*scenes, **more):
    return as_json({"splatrender": "stage", "version": 1, "scenes": list(scenes), **more})


GSPLAT_CONFIG = b"""antialiased: true
data_dir: data/garden
data_factor: 4
eval_steps:
- 7000
near_plane: 0.01
normalize_world_space: true
strategy: !!python/object:gsplat.strategy.default.DefaultStrategy
  absgrad: false
with_eval3d: false
"""


def config(first=0, **values):
    values = {"source_path": f"/data/flame/colmap_{first}"} | values
    return f"Namespace({', '.join(f'{key}={value!r}' for key, value in values.items())})".encode()


def save(folder, files):
    """Write files by name, and return the first one's path."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder / next(iter(files))


def refusal(path, **options):
    """The one line with which a scene is refused."""
    with pytest.raises(SplatError) as caught:
        load(path, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def specimens():
    """For each parser: the files of a scene, main one first, and the name of the one that it parses."""
    full = {"a.ply": ply(spacetime(2, full=True)), "a.pt": WEIGHTS_FILE.read_bytes()}
    full["cfg_args"] = config(duration=20, rgbfunction="sandwich")
    comments = ["Exported from Brush", "SplatRenderMode: mip", "Vertical axis: 0 1 0"]
    axes = struct.pack("<III", 0xADBE0003, 4, 12)
    nodes = [{"children": [1], "rotation": [0, 1, 0, 0]}, {"mesh": 0, "scale": [1, 2, 3]}]
    singles = {
        "binary.ply": ply(gaussians(2, 1, ["filter_3D"]), comments=comments),
        "ascii.ply": ply(gaussians(2), text=True),
        "packed.ply.gz": gzip.compress(ply(gaussians(2)), mtime=0),
        "a.compressed.ply": compressed_ply(),
        "a.ftgs.ply": ply(freetime(2), comments=["n_frames 10", "min_duration 0.5", "use_velocity 1"]),
        "v2.spz": spz(2, packed=False),
        "v3.spz": spz(3, extensions=axes, packed=False),
        "v4.spz": spz(4, extensions=axes),
        "a.splat": splat(),
        "a.splatv": splatv(),
        "a.sog": zipped(sog_files(*sog())),
        **{f"level{level}.ksplat": ksplat(gaussians(7, 1), level) for level in range(3)},
        "a.glb": glb(*gltf(gltf_attributes(gaussians(2, 1)), nodes=nodes, interleaved=True)),
        "spz.glb": glb(*gltf(spz(2))),
        "sharp.ply": sharp(gaussians(2)),
    }
    placed = {"file": "a.ply", "name": "a", "scale": 2, "min_opacity": 0.1, "keys": [{"at": 1, "opacity": 0}]}
    staged = {"stage.json": stage(placed, {"file": "a.ply"}, up="z", fps=24), "a.ply": ply(gaussians(2))}
    return {
        **{name: ({name: data}, name) for name, data in singles.items()},
        **{name: (full, name) for name in full},
        **{f"meta{version}": (sog_files(*sog(version)), "meta.json") for version in (1, 2, 3)},
        "webp": (sog_files(*sog()), "q.webp"),
        "lod": (streamed_sog(), "lod-meta.json"),
        "gltf": (gltf_files(*gltf(gltf_attributes(gaussians(2)), nodes=nodes)), "a.gltf"),
        "cfg.yml": ({"ply/point_cloud_9.ply": ply(gaussians(2)), "cfg.yml": GSPLAT_CONFIG}, "cfg.yml"),
        "stage": (staged, "stage.json"),
    }


def check_sound_or_refused(path, **options):
    """Whatever a file holds, it gives a scene that keeps the model's promises, or one line."""
    try:
        drawable = load(path, **options)
    except SplatError as error:
        assert len(str(error).splitlines()) == 1
        return
    scene = drawable.instances(0)[0].scene
    motion = vars(scene.motion) if scene.motion else {}
    for name, values in (vars(scene) | motion).items():
        if isinstance(values, np.ndarray):
            assert len(values) == len(scene) and values.flags.c_contiguous
            assert (values >= 0).all() if name == "lifetimes" else np.isfinite(values).all()
    assert (scene.scales >= 0).all() and (scene.opacities >= 0).all() and (scene.opacities <= 1).all()
    assert scene.sh is None or (scene.sh.shape[1] in (3, 8, 15) and scene.sh.dtype == np.float16)
