"""The PLY of Spacetime Gaussians: Lite, with RGB, and Full, with nine features and a decoder."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import cast, get_args

import numpy as np

from splatrender.formats.fields import located, parse_json
from splatrender.formats.header_comments import read_comments
from splatrender.formats.reader import Options, Rows, Unreadable, is_frame_count, sigmoid
from splatrender.formats.scene_file import SceneFile, plain_name
from splatrender.formats.side_files import beside, read_training
from splatrender.formats.weights import read_weights
from splatrender.limits import MAX_FRAMES, MAX_JSON_BYTES
from splatrender.model.scene import Clip, Decoder, Motion, Scene
from splatrender.settings import DecoderForm

_RGB = [f"f_dc_{index}" for index in range(3)]
_FEATURES = [f"f_dc_{index}" for index in range(6)] + [f"f_t_{index}" for index in range(3)]


def matches(file: SceneFile) -> bool:
    """Forks that add spherical harmonics or longer paths would be drawn wrongly."""
    return file.has("trbf_center", "motion_8") and not (file.has("f_rest_0") or file.has("motion_9"))


def read(file: SceneFile, options: Options) -> Rows:
    columns = file.ply.columns()
    training = read_training(file)
    if training.fault:  # without it, the clip's length and colours would be guesses
        raise Unreadable(training.fault)
    frames = _frames(file, options.duration or training.values.get("duration"))
    decoder, notes = None, []
    if file.has("f_t_0") or file.has("f_dc_5"):
        form = options.decoder or training.values.get("rgbfunction")
        if form not in get_args(DecoderForm):
            form = "sandwich"
            notes.append(
                "no cfg_args names its decoder, so it is taken to be sandwich; `decoder` changes that"
            )
        weights = _weights_file(file)
        with located(weights.path.name):
            decoder = Decoder(cast(DecoderForm, form), *read_weights(weights))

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
            notes=tuple(notes),
        )

    return Rows(file.ply.count, decode)


def _frames(file: SceneFile, duration: object) -> int:
    """The clip's length."""
    if duration is None:
        repeats = _camera_repeats(file)
        return repeats if repeats > 1 else Clip().frames
    if not is_frame_count(duration):
        raise Unreadable(f"the duration in its cfg_args is not 1 to {MAX_FRAMES:,} frames; give `duration`")
    return cast(int, duration)


def _camera_repeats(file: SceneFile) -> int:
    """STG lists each camera once for each frame. A file that we saved has times, and says nothing of this."""
    if cameras := beside(file, "cameras.json"):
        with suppress(Unreadable, OSError, ValueError, TypeError, KeyError):  # the camera reader reports it
            entries = parse_json(cameras.read_all(MAX_JSON_BYTES))
            return mode(
                Counter(repr((e["img_name"], e["position"])) for e in entries if "time" not in e).values()
            )
    return 1


def _weights_file(file: SceneFile) -> SceneFile:
    paths = [file.path.with_name(plain_name(file.path).stem + suffix) for suffix in (".pt", ".PT")]
    if found := next(filter(Path.is_file, paths), None):
        return file.other(found)
    raise Unreadable(
        f"this STG Full model has no colours without its decoder's weights; put {paths[0].name}, "
        "which the trainer saved with it, in the same folder"
    )
