"""The one in-memory scene model. A static scene is the case without motion."""

from dataclasses import dataclass
from math import isqrt
from pathlib import Path

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.drawable import Instance, Poses
from splatrender.settings import Colour, DecoderForm, Kernel


@dataclass(frozen=True)
class Clip:
    """How scene time maps to frames: frame i is at time `end * i / frames`."""

    frames: int = 50
    fps: float = 30.0
    end: float = 1.0


@dataclass(frozen=True, eq=False)
class Motion:
    """How each splat changes with dt = time - its `peak_times`. All arrays are float32."""

    peak_times: np.ndarray  # (N,)
    lifetimes: np.ndarray  # (N,) opacity is multiplied by exp(-(dt / lifetime)^2); may be 0 or infinite
    paths: np.ndarray  # (N, 3, 3) the mean moves by paths[:, 0] dt + paths[:, 1] dt^2 + paths[:, 2] dt^3
    spins: np.ndarray  # (N, 4) dt * spin is added to the rotation before it is normalised


@dataclass(frozen=True, eq=False)
class Decoder:
    """The per-pixel network that turns the nine blended channels of STG Full into a colour."""

    form: DecoderForm
    hidden_weights: np.ndarray  # (6, 12)
    output_weights: np.ndarray  # (3, 6)


@dataclass(frozen=True, eq=False)
class Scene:
    """Gaussian splats in their file's own coordinates, with every value activated and finite."""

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
    clip: Clip | None = None  # set where there is motion
    rows: np.ndarray | None = None  # (N,) each splat's row in the file, where rows were dropped
    format: str = "arrays"
    sources: tuple[Path, ...] = ()  # every file that was read, the main one first
    up: tuple[float, float, float] | None = None  # where the file or its format says
    notes: tuple[str, ...] = ()  # one line each, for the user
    kernel: Kernel = "3dgs"  # how a splat meets a pixel; for `2dgs`, the third scale is ignored
    linear: bool = False  # whether colours are linear light, which is blended first and then encoded as sRGB
    camera: Camera | None = None  # the view that the file itself states
    features: np.ndarray | None = None  # (N, F) float32, blended into `Frame.features`
    labels: np.ndarray | None = None  # (N,) int32 of 0 or more, for `Frame.labels`

    def __len__(self) -> int:
        return len(self.means)

    @property
    def sh_degree(self) -> int:
        return 0 if self.sh is None else isqrt(self.sh.shape[1] + 1) - 1

    @property
    def dynamic(self) -> bool:
        return self.motion is not None

    def instances(
        self, time: float, opened: float | None = None, poses: Poses | None = None
    ) -> list[Instance]:
        return [Instance(self, time)]

    def samples(self) -> "list[Scene]":
        return [self]

    def close(self) -> None:
        """A scene holds nothing but its arrays."""
