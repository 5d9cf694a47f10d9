"""The splats of a glTF or GLB: primitives with `KHR_gaussian_splatting`, placed by their nodes."""

import io
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from splatrender.formats import spz
from splatrender.formats.fields import Fields, located
from splatrender.formats.gltf_document import Accessor, Gltf, Spans
from splatrender.formats.reader import (
    DEGREE_4_NOTE,
    SH_C0,
    NotSplats,
    Options,
    Rows,
    Unreadable,
    damaged,
)
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import GZIP_MAGIC, check_count, check_growth, check_parts, gunzip
from splatrender.model import srgb
from splatrender.model.checks import LARGEST
from splatrender.model.scene import Scene

EXTENSION = "KHR_gaussian_splatting"
_SPZ, _EARLY_SPZ = f"{EXTENSION}_compression_spz_2", "KHR_spz_gaussian_splats_compression"
_SRGB, _LINEAR = "srgb_rec709_display", "lin_rec709_display"
_SH = [[f"SH_DEGREE_{degree}_COEF_{n}" for n in range(2 * degree + 1)] for degree in range(5)]
_WIDTHS = {"ROTATION": 4, "OPACITY": 1}  # the others are 3
_PROBED_ROWS = 4096


class _Primitive(NamedTuple):
    rows: Rows
    linear: bool
    negative_scales: bool = False


def read(file: SceneFile, options: Options) -> list[Rows]:
    document = Gltf(file)
    placed, notes = _placed(document, _Meshes(document))
    if not placed:
        raise NotSplats(
            f"this glTF holds no Gaussian splats ({EXTENSION}); open the trained scene, and give an animated "
            "camera to `cameras`"
        )
    # One picture is blended in one colour space: that of most of the splats.
    linear = sum(each.rows.count * (1 if each.linear else -1) for each, _ in placed) > 0
    if any(each.linear != linear for each, _ in placed):
        notes.append(
            f"it mixes colour spaces, and all its splats are blended in {_LINEAR if linear else _SRGB}"
        )
    # Drafts of early 2026 stored logarithms, and only a negative scale shows it.
    logarithms = any(each.negative_scales for each, _ in placed)
    stated = {"linear": linear, "format": "glTF", "up": None, "usual_ups": ((0.0, 1.0, 0.0),)}

    def decode(primitive: _Primitive, matrix: np.ndarray | None, rows: slice) -> Scene:
        scene = primitive.rows.decode(rows)
        if scene.format == "glTF":  # rather than SPZ
            scene = replace(scene, scales=(np.exp if logarithms else np.abs)(scene.scales))
        if primitive.linear != linear:
            scene = replace(scene, colours=(srgb.to_linear if linear else srgb.from_linear)(scene.colours))
        scene = scene if matrix is None else scene.transformed(matrix)
        return replace(scene, notes=(*notes, *scene.notes), **stated)  # type: ignore[arg-type]

    return [replace(each.rows, decode=partial(decode, each, matrix)) for each, matrix in placed]


def holds_splats(file: SceneFile) -> bool:
    meshes = Gltf(file).items("meshes")
    return any(_is_splats(Fields(each)) for mesh in meshes for each in mesh.list("primitives", ()))


def _is_splats(primitive: Fields) -> bool:
    extensions = primitive.section("extensions", {})
    return EXTENSION in extensions or _EARLY_SPZ in extensions


def _placed(
    document: Gltf, meshes: "_Meshes"
) -> tuple[list[tuple[_Primitive, np.ndarray | None]], list[str]]:
    """Each splat primitive with its node's global matrix, or None for the identity; and notes."""
    placed: list[tuple[_Primitive, np.ndarray | None]] = []
    channels = [Fields(c) for each in document.items("animations") for c in each.list("channels", ())]
    animated = {channel.section("target", {}).number("node", -1) for channel in channels}
    matrices: dict[int | None, np.ndarray] = {None: np.eye(4)}
    notes = set()
    for index, parent in document.nodes().items():
        node = document.item("nodes", index)
        matrices[index] = matrix = matrices[parent] @ document.local_matrix(index)
        if abs(matrix).max() >= LARGEST:
            raise damaged(f"node {index} is scaled or moved too far")
        if parent in animated:
            animated.add(index)
        if "mesh" not in node or not matrix[:3, :3].any():  # a scale of 0 hides a node
            continue
        primitives, has_others = meshes.primitives(node.whole("mesh"))
        if primitives and "EXT_mesh_gpu_instancing" in node.section("extensions", {}):
            raise Unreadable("splatrender does not read EXT_mesh_gpu_instancing; export each copy as a node")
        if primitives and index in animated:
            notes.add("its animation is not played; keys in a stage file can move it")
        if has_others:
            notes.add("its ordinary meshes are left out, as only splats are drawn")
        placed += [(each, None if (matrix == np.eye(4)).all() else matrix) for each in primitives]
        check_parts(len(placed))
    if not matrices.keys() - {None}:  # with no nodes, the file is just its meshes
        every = range(len(document.items("meshes")))
        placed = [(each, None) for mesh in every for each in meshes.primitives(mesh)[0]]
        check_parts(len(placed))
    return placed, sorted(notes)


class _Meshes:
    """Opens each mesh once, however many nodes place it."""

    def __init__(self, document: Gltf) -> None:
        self._document = document
        self._unpacked_bytes = 0
        self.primitives = cache(self._primitives)

    def _primitives(self, mesh: int) -> tuple[list[_Primitive], bool]:
        """Those that are splats, and whether there are others."""
        with located(f"mesh {mesh}"):
            every = list(map(Fields, self._document.item("meshes", mesh).list("primitives", ())))
            splats = list(filter(_is_splats, every))
            check_parts(len(splats))
            return list(map(self._primitive, splats)), len(splats) < len(every)

    def _primitive(self, fields: Fields) -> _Primitive:
        extensions = fields.section("extensions")
        splatting = extensions.section(EXTENSION, {})
        splatting.choice("kernel", ["ellipse"], "ellipse")
        linear = splatting.choice("colorSpace", [_SRGB, _LINEAR], _SRGB) == _LINEAR
        inner = Fields(extensions.values | splatting.section("extensions", {}).values)
        if packed := next((inner.section(name) for name in (_SPZ, _EARLY_SPZ) if name in inner), None):
            return _Primitive(self._spz(packed.get("bufferView")), linear)
        if unknown := [name for name in inner.values if "compression" in name]:
            raise Unreadable(
                f"splatrender does not read {unknown[0]!r:.80}; export it without that compression"
            )
        accessors, notes = self._attributes(fields.section("attributes"))
        indices = self._document.accessor(fields.get("indices")) if "indices" in fields else None
        rows = Rows(
            len(accessors["POSITION"] if indices is None else indices),
            partial(_decode, accessors, indices, notes),
        )
        return _Primitive(rows, linear, bool((accessors["SCALE"][:_PROBED_ROWS] < 0).any()))

    def _attributes(self, attributes: Fields) -> tuple[dict[str, Accessor], tuple[str, ...]]:
        given = {name.removeprefix(f"{EXTENSION}:"): index for name, index in attributes.values.items()}
        degree = max((degree for degree, names in enumerate(_SH) if given.keys() & set(names)), default=0)
        names = ["POSITION", "ROTATION", "SCALE", "OPACITY", *chain(*_SH[: min(degree, 3) + 1])]
        if missing := [name for name in names if name not in given]:
            draft = ", as the drafts of 2025 do" if "COLOR_0" in given else ""
            raise Unreadable(
                f"it lacks the attribute {missing[0]}{draft}; export it again, or as a PLY or SPZ"
            )
        accessors = {name: self._document.accessor(given[name]) for name in names}
        for name, accessor in accessors.items():
            if (accessor.count, accessor.width) != (len(accessors["POSITION"]), _WIDTHS.get(name, 3)):
                raise damaged(f"the attribute {name} has the wrong number of rows or components")
        check_count(len(accessors["POSITION"]))
        return accessors, (DEGREE_4_NOTE,) * (degree == 4)

    def _spz(self, index: object) -> Rows:
        """A whole SPZ file in a buffer view. Its axes are taken to be the node's, as CesiumJS takes them."""
        view = self._document.view(index)
        data = view.file.read(view.offset, view.size)
        if data.startswith(GZIP_MAGIC):
            gunzip(io.BytesIO(data), plain := io.BytesIO())
            data = plain.getvalue()
        self._unpacked_bytes += len(data)
        check_growth(self._unpacked_bytes, view.file.stored_bytes)
        if not data.startswith(spz.MAGIC):
            raise damaged(f"buffer view {index} is not SPZ")
        return spz.read(view.file.holding(data), Options(spz_axes="RDF"))


def _decode(
    accessors: dict[str, Accessor], indices: Accessor | None, notes: tuple[str, ...], rows: slice
) -> Scene:
    spans: Spans = {}
    if indices is None or rows.start == rows.stop:
        values = [each.read(rows, spans) for each in accessors.values()]
    else:
        chosen = _chosen(indices, len(accessors["POSITION"]), rows)
        values = [each.whole[chosen] for each in accessors.values()]
    means, rotations, scales, opacities, dc, *sh = values
    return Scene(
        means=means,
        scales=scales,
        rotations=rotations.take([3, 0, 1, 2], axis=1),
        opacities=opacities[:, 0].clip(0, 1),
        colours=0.5 + SH_C0 * dc,
        sh=np.stack(sh, axis=1) if sh else None,
        format="glTF",
        notes=notes,
    )


def _chosen(indices: Accessor, count: int, run: slice) -> np.ndarray:
    chosen = indices.stored(run, {})[:, 0]
    if indices.width != 1 or indices.dtype.kind != "u" or chosen.max() >= count:
        raise damaged("its indices are not the numbers of its splats")
    return chosen
