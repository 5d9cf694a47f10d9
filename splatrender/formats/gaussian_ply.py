"""The PLY of 3D Gaussian Splatting, and its variants: plain RGB, Mip-Splatting and 2DGS."""

import numpy as np

from splatrender.formats.header_comments import MIP_LOW_PASS, read_comments
from splatrender.formats.ply import Columns, Ply
from splatrender.formats.reader import DEGREE_4_NOTE, OPACITY_NOTE, SH_C0, Options, Rows, Unreadable, sigmoid
from splatrender.formats.scene_file import SceneFile
from splatrender.model.scene import Scene


def read(file: SceneFile, options: Options) -> Rows:
    if file.path.with_name("deformation.pth").exists():
        raise Unreadable(
            "this 4DGaussians model moves by the network in deformation.pth, which splatrender cannot play; "
            "run its export_perframe_3DGS.py and open the folder of frames"
        )
    columns, splats = file.ply.columns(), Splats(file.ply)
    return Rows(file.ply.count, lambda rows: splats.decode(columns(rows)))


class Splats:
    """How the properties of one PLY become static splats."""

    def __init__(self, ply: Ply) -> None:
        self._sh_names, degree = ply.sh_names("vertex")
        self._stated = read_comments(ply.comments)
        self._flat = "scale_2" not in ply.names
        self._filtered = "filter_3D" in ply.names
        self._rgb = "f_dc_0" not in ply.names and "red" in ply.names
        self._white = 255 if self._rgb and ply.dtype("vertex")["red"].kind != "f" else 1
        self._format = "2DGS PLY" if self._flat else "Mip-Splatting PLY" if self._filtered else "3DGS PLY"
        self._linear = "opacity_linear" in ply.names
        self._notes = (DEGREE_4_NOTE,) * (degree == 4) + (OPACITY_NOTE,) * self._linear
        if self._filtered:
            self._stated.update(antialias=True, low_pass=MIP_LOW_PASS)
        if self._flat:
            self._stated.update(kernel="2dgs")

    def decode(self, columns: Columns) -> Scene:
        opacities = columns["opacity_linear"].clip(0, 1) if self._linear else sigmoid(columns["opacity"])
        scales = np.exp(columns.numbered("scale", 2 if self._flat else 3))
        if self._filtered:  # widen each splat, and keep its mass
            widened = np.hypot(scales, columns.stack(["filter_3D"]))
            opacities *= np.where(widened == 0, 1, scales / widened).prod(axis=1)
            scales = widened
        if self._rgb:
            colours = columns.stack(["red", "green", "blue"]) / self._white
        else:
            colours = 0.5 + SH_C0 * columns.numbered("f_dc", 3)
        return Scene(
            means=columns.stack("xyz"),
            scales=np.pad(scales, [(0, 0), (0, 1)]) if self._flat else scales,
            rotations=columns.numbered("rot", 4),
            opacities=opacities,
            colours=colours,
            sh=columns.triples(self._sh_names) if self._sh_names else None,
            format=self._format,
            notes=self._notes,
            **self._stated,
        )
