"""Gaussian splats in memory. A static scene is one without motion."""

from dataclasses import dataclass, field, replace
from math import isqrt
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from splatrender.errors import UsageError
from splatrender.model import checks, harmonics
from splatrender.model.camera import DEFAULT_UP, Camera, Vector
from splatrender.model.checksum import checksum
from splatrender.model.drawable import Instance, Poses, posed
from splatrender.model.pose import determinant, product_matrix, quaternion_from_matrix, rotated, unit
from splatrender.model.transform import Transform
from splatrender.settings import Colour, DecoderForm, Kernel


@dataclass(frozen=True)
class Clip:
    """How scene time maps to frames: frame i is at time `end * i / frames`."""

    frames: int = 50
    fps: float = 30.0
    end: float = 1.0

    @property
    def seconds(self) -> float:
        return self.frames / self.fps


@dataclass(frozen=True, eq=False)
class Motion:
    """How each splat changes with dt = time - its `peak_times`. All arrays are float32."""

    peak_times: np.ndarray  # (N,)
    lifetimes: np.ndarray  # (N,) opacity is multiplied by exp(-(dt / lifetime)^2); may be 0 or infinite
    paths: np.ndarray  # (N, 3, 3) the mean moves by paths[:, 0] dt + paths[:, 1] dt^2 + paths[:, 2] dt^3
    spins: np.ndarray  # (N, 4) dt * spin is added to the rotation before it is normalised

    def __post_init__(self) -> None:
        _conform(self, {"peak_times": (), "lifetimes": (), "paths": (3, 3), "spins": (4,)})

    def __getitem__(self, rows: Any) -> "Motion":
        return Motion(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Decoder:
    """The per-pixel network that turns the nine blended channels of STG Full into a colour."""

    form: DecoderForm
    hidden_weights: np.ndarray  # (6, 12)
    output_weights: np.ndarray  # (3, 6)


@dataclass(frozen=True, eq=False)
class Scene:
    """Gaussian splats in their file's own coordinates, with every value activated.

    Arrays of any float type are kept as they are, and lists are converted. The fields with `compare=False`
    change no pixel, so the fingerprint leaves them out.
    """

    means: np.ndarray  # (N, 3) float32, or float64 where the file has doubles
    scales: np.ndarray  # (N, 3) float32 standard deviations; may be 0
    rotations: np.ndarray  # (N, 4) float32 quaternions (w, x, y, z) of any length; zero means no turn
    opacities: np.ndarray  # (N,) float32, 0 to 1
    # (N, 3) float32 RGB, the part that is the same from every side (0.5 + C0 * f_dc). With a decoder it is
    # (N, 9), and the last three channels are multiplied by dt.
    colours: np.ndarray
    sh: np.ndarray | None = None  # (N, K, 3) float16 coefficients 1 to K, for K of 3, 8 or 15
    motion: Motion | None = None
    decoder: Decoder | None = None
    clamp_colours: bool = True  # 3DGS floors each splat's colour at 0; STG blends negative values too
    low_pass: float = 0.3  # square pixels added to each projected covariance
    antialias: bool = False  # whether opacity makes up for the area that the low-pass adds
    background: Colour = (0.0, 0.0, 0.0)  # what it was trained in front of
    clip: Clip | None = field(default=None, compare=False)  # set where there is motion
    rows: np.ndarray | None = field(default=None, compare=False)  # (N,) in the file, where some were dropped
    format: str = field(default="arrays", compare=False)
    sources: tuple[Path, ...] = field(default=(), compare=False)  # every file of it, the main one first
    up: Vector | None = field(default=None, compare=False)  # where the file or its format says
    notes: tuple[str, ...] = field(default=(), compare=False)  # one line each, for the user
    kernel: Kernel = "3dgs"  # how a splat meets a pixel; for `2dgs`, the third scale is ignored
    linear: bool = False  # whether colours are linear light, which is blended first and then encoded as sRGB
    camera: Camera | None = field(default=None, compare=False)  # the view that the file itself states
    features: np.ndarray | None = None  # (N, F) float32, blended into `Frame.features`
    labels: np.ndarray | None = None  # (N,) int32 of 0 or more, for `Frame.labels`
    usual_ups: tuple[Vector, ...] = field(default=(DEFAULT_UP,), compare=False)  # the format's habit

    later_notes = ()

    def __post_init__(self) -> None:
        if self.kernel not in get_args(Kernel):
            raise UsageError(f"unknown kernel {self.kernel!r}; use one of {', '.join(get_args(Kernel))}")
        shapes = {"means": (3,), "scales": (3,), "rotations": (4,), "opacities": ()}
        optional = {"sh": (-1, 3), "features": (-1,), "labels": ()}
        shapes |= {name: shape for name, shape in optional.items() if getattr(self, name) is not None}
        _conform(self, {**shapes, "colours": (9 if self.decoder else 3,)})
        if self.sh is not None and self.sh.shape[1] not in (3, 8, 15):
            if self.sh.shape[1]:
                raise UsageError(
                    f"`sh` has {self.sh.shape[1]} coefficients a splat, not 3, 8 or 15; if the first is the "
                    "DC term, pass colours=0.5 + 0.2820948 * sh[:, 0] and sh=sh[:, 1:]"
                )
            vars(self)["sh"] = None
        if self.motion:
            if len(self.motion.spins) != len(self):
                raise UsageError(f"`motion` has {len(self.motion.spins):,} rows, and `means` {len(self):,}")
            vars(self)["clip"] = self.clip or Clip()
        if not (checks.finite(self.low_pass) and self.low_pass >= 0):
            raise UsageError(f"`low_pass` must be 0 or more square pixels, not {self.low_pass}")
        # A loader checks a file's values itself, as it drops the bad rows.
        if self.format == "arrays" and len(self):
            _check_values(self)

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, selection: Any) -> Self:
        """The splats that a mask, a slice or indices select."""
        if isinstance(selection, slice):
            rows = np.arange(*selection.indices(len(self)))
        else:
            try:
                selection = rows = np.arange(len(self))[selection].ravel()
            except IndexError as error:
                raise UsageError(f"cannot select from {len(self):,} splats: {error}") from None
        per_splat = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray | Motion)}
        selected: dict[str, Any] = {"rows": rows, **{name: v[selection] for name, v in per_splat.items()}}
        return replace(self, **selected)

    __iter__ = None  # or Python would iterate through `__getitem__`

    @property
    def sh_degree(self) -> int:
        return 0 if self.sh is None else isqrt(self.sh.shape[1] + 1) - 1

    @property
    def dynamic(self) -> bool:
        return self.motion is not None

    def at(self, time: float) -> Self:
        """The static scene that this one is at `time`."""
        if self.motion is None:
            return self
        dt, paths = (float(time) - self.motion.peak_times)[:, None], self.motion.paths
        fading = np.minimum(abs(dt[:, 0]) / np.maximum(self.motion.lifetimes, 1e-12), 100)
        return replace(
            self,
            means=self.means + dt * (paths[:, 0] + dt * (paths[:, 1] + dt * paths[:, 2])),
            rotations=self.rotations + dt * self.motion.spins,
            opacities=self.opacities * np.exp(-(fading**2)),
            colours=np.hstack([self.colours[:, :6], dt * self.colours[:, 6:]]),
            motion=None,
            clip=None,
        )

    def transformed(self, transform: Transform | ArrayLike) -> Self:
        """A copy in other coordinates, with harmonics and motion turned too.

        A 3x3 or 4x4 matrix may also mirror the scene, and stretch it if it is static.
        """
        matrix = transform.affine if isinstance(transform, Transform) else transform
        linear, shift = checks.affine("the transform", matrix)
        left, stretches, right = np.linalg.svd(linear)
        turn, scale = (left @ right).round(14), float(stretches[0])
        even, mirrors = stretches[2] > scale * (1 - 1e-5), determinant(turn) < 0
        if self.decoder:
            raise UsageError("a decoder works in its scene's own coordinates; move the scene with a Stage")
        if self.motion and not even:
            raise UsageError("a dynamic scene can only be scaled by the same factor along every axis")
        # An ellipsoid is the same when mirrored through its centre, which makes any mirror a rotation.
        spin = product_matrix(quaternion_from_matrix(-turn if mirrors else turn)).T.astype(np.float32)
        rotations = self.rotations @ spin
        rotations[rotations**2 @ np.ones(4, np.float32) == 0] = spin[0]  # zero means no turn
        scales = self.scales * scale
        if not even:
            scales, rotations = _stretched(self, linear)
        # Far from the origin, float32 would round a small scene to a few distinct points.
        precision = np.result_type(self.means, np.float64 if abs(shift).max() > 1e3 * scale else np.float32)
        motion = self.motion and replace(
            self.motion, paths=self.motion.paths @ linear.T.astype(np.float32), spins=self.motion.spins @ spin
        )
        keeps_camera = self.camera and even and not mirrors

        def turned(direction: Vector) -> Vector:
            return tuple(unit(turn @ direction).tolist())

        return replace(
            self,
            means=self.means @ linear.T.astype(precision) + shift.astype(precision),
            scales=scales,
            rotations=rotations,
            sh=None if self.sh is None else harmonics.turned(self.sh, turn),
            motion=motion,
            up=None if self.up is None else turned(self.up),
            usual_ups=tuple(map(turned, self.usual_ups)),
            camera=self.camera.transformed(Transform(shift, turn, scale))
            if self.camera and keeps_camera
            else None,
        )

    def instances(
        self, time: float, opened: float | None = None, poses: Poses | None = None
    ) -> list[Instance]:
        return posed([Instance(self, time)], poses)

    def samples(self) -> "list[Scene]":
        return [self]

    def fingerprint(self) -> int:
        return checksum(self)

    def close(self) -> None:
        """A scene holds nothing but its arrays."""


def _conform(owner: Scene | Motion, row_shapes: dict[str, tuple[int, ...]]) -> None:
    """Make each named field an array with as many rows as the first. In a shape, -1 stands for any length."""
    first = next(iter(row_shapes))
    for name, wanted in row_shapes.items():
        values = checks.array(f"`{name}`", given := getattr(owner, name))
        if name == "labels":
            if values.dtype.kind == "f":
                raise UsageError(f"`labels` must be integers, not {values.dtype}")
        elif name == "colours" and values.dtype.kind in "iu" and values.max(initial=0) > 1:
            raise UsageError("`colours` run from 0 to 1; divide 8-bit colours by 255")
        elif values.dtype.kind != "f" or (isinstance(given, list | tuple) and name != "means"):
            values = values.astype(np.float32)
        if (values.shape[1:], wanted) in (((1,), ()), ((), (-1,))) and values.ndim:
            values = values.reshape(len(values), *[1] * len(wanted))
        row = values.shape[1:]
        if values.ndim != 1 + len(wanted) or any(w not in (-1, r) for w, r in zip(wanted, row, strict=True)):
            shape = ", ".join(["N", *("K" if side < 0 else str(side) for side in wanted)])
            advice = "; pass other channels as `features`" if name == "colours" and row > wanted else ""
            raise UsageError(f"`{name}` must have the shape ({shape}), not {values.shape}{advice}")
        vars(owner)[name] = values
        if len(values) != (count := len(getattr(owner, first))):
            raise UsageError(
                f"`{name}` has {len(values):,} rows, and `{first}` {count:,}; each splat needs one"
            )


def _check_values(scene: Scene) -> None:
    """Catch NaN, and a trainer's raw parameters. A splat whose mean is not finite is simply not drawn."""
    ranges = {
        "scales": (0, checks.LARGEST, "standard deviations; take exp() of a trainer's logarithms"),
        "opacities": (0, 1.001, "from 0 to 1; take the sigmoid of a trainer's logits"),
        "labels": (0, 2**31 - 1, "from 0 to 2,147,483,647"),
        "sh": (-65504, 65504, "within the range of float16"),
    }
    for name, values in (vars(scene) | (vars(scene.motion) if scene.motion else {})).items():
        if not isinstance(values, np.ndarray) or not values.size or name in ("means", "rows"):
            continue
        lowest, highest = float(values.min()), float(values.max())
        if not (checks.finite(lowest, highest) or (name == "lifetimes" and lowest >= 0)):
            row = np.argwhere(~(abs(values.astype(float)) < checks.LARGEST))[0, 0]
            raise UsageError(f"`{name}` is not finite in row {row}; mend it, or leave that splat out")
        least, most, meaning = ranges.get(name, (lowest, highest, ""))
        if lowest < least or highest > most:
            raise UsageError(
                f"`{name}` holds {lowest if lowest < least else highest:g}, but must be {meaning}"
            )


def _stretched(scene: Scene, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scales and rotations of the splats after a map that is not the same along every axis."""
    lengths = scene.scales * (1, 1, scene.kernel != "2dgs")
    axes = np.stack([rotated(lengths * axis, scene.rotations) for axis in np.eye(3)], axis=2)
    sound = np.isfinite(axes).all(axis=(1, 2))
    rotations, scales, _ = np.linalg.svd(linear @ np.where(sound[:, None, None], axes, 0))
    rotations[:, :, 2] = np.cross(rotations[:, :, 0], rotations[:, :, 1])
    scales[~sound] = np.nan
    return scales.astype(np.float32), quaternion_from_matrix(rotations).astype(np.float32)
