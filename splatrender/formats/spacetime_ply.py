"""The PLY of Spacetime Gaussians: Lite, with RGB, and Full, with nine features and a decoder."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import cast, get_args

import numpy as np

from splatrender.formats.header_comments import read_comments
from splatrender.formats.reader import Options, Rows, Unreadable, is_frame_count, sigmoid
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.side_files import beside, read_config
from splatrender.formats.weights import read_weights
from splatrender.limits import MAX_FRAMES
from splatrender.model.scene import Clip, Decoder, Motion, Scene
from splatrender.settings import DecoderForm

_RGB = [f"f_dc_{index}" for index in range(3)]
_FEATURES = [f"f_dc_{index}" for index in range(6)] + [f"f_t_{index}" for index in range(3)]


def matches(file: SceneFile) -> bool:
    """Forks that add spherical harmonics or longer paths would be drawn wrongly."""
    return file.has("trbf_center", "motion_8") and not (file.has("f_rest_0") or file.has("motion_9"))


def read(file: SceneFile, options: Options) -> Rows:
    columns = file.ply.columns()
    config_path = beside(file.path, "cfg_args")
    config = read_config(config_path)
    frames, cameras_path = _frames(file, options.duration or config.get("duration"))
    decoder, weights_path, notes = None, None, []
    if file.has("f_t_0") or file.has("f_dc_5"):
        form = options.decoder or config.get("rgbfunction")
        if form not in get_args(DecoderForm):
            form = "sandwich"
            notes.append(
                "no cfg_args names its decoder, so it is taken to be sandwich; `decoder` changes that"
            )
        weights_path = _weights_path(file)
        try:
            decoder = Decoder(cast(DecoderForm, form), *read_weights(weights_path))
        except Unreadable as error:
            raise Unreadable(f"{weights_path.name}: {error}") from None

    up = read_comments(file.ply.comments)["up"]

    def decode(rows: slice) -> Scene:
        block = columns(rows)
        return Scene(
            means=block.stack("xyz"),
            scales=np.exp(block.numbered("scale", 3)),
            rotations=block.numbered("rot", 4),
            opacities=sigmoid(block["opacity"]),
            colours=block.stack(_FEATURES if decoder else _RGB),
            motion=Motion(
                peak_times=block["trbf_center"],
                lifetimes=np.exp(block["trbf_scale"]),
                paths=block.numbered("motion", 9).reshape(-1, 3, 3),
                spins=block.numbered("omega", 4),
            ),
            decoder=decoder,
            clamp_colours=False,
            clip=Clip(frames),
            up=up,
            format="STG Full PLY" if decoder else "STG Lite PLY",
            sources=tuple(path for path in (weights_path, config_path, cameras_path) if path),
            notes=tuple(notes),
        )

    return Rows(file.ply.count, decode)


def _frames(file: SceneFile, duration: object) -> tuple[int, Path | None]:
    """The clip's length, and the camera file that told it, if one did."""
    if duration is None:
        if path := beside(file.path, "cameras.json"):
            with suppress(ValueError, TypeError, KeyError):  # whoever uses the cameras says what is wrong
                names = Counter(camera["img_name"] for camera in json.loads(path.read_bytes()))
                if (repeats := mode(names.values())) > 1:  # STG lists each camera once for each frame
                    return repeats, path
        return Clip().frames, None
    if not is_frame_count(duration):
        raise Unreadable(f"the duration in its cfg_args is not 1 to {MAX_FRAMES:,} frames; give `duration`")
    return cast(int, duration), None


def _weights_path(file: SceneFile) -> Path:
    paths = [file.path.with_name(file.plain_name.stem + suffix) for suffix in (".pt", ".PT")]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise Unreadable(
        f"this STG Full model has no colours without its decoder's weights; put {paths[0].name}, "
        "which the trainer saved with it, in the same folder"
    )
