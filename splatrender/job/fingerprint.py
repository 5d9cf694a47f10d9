"""What makes two runs the same job, so that one may keep the frames that the other wrote."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from splatrender.model.checksum import checksum
from splatrender.model.drawable import Drawable
from splatrender.model.shot import Shot
from splatrender.settings import Settings

_DIGITS = 9  # of a camera's numbers, because the last bit of a sine differs between the machines of a farm


def identify(
    scene: Drawable, shots: Sequence[Shot], settings: Settings, holdouts: Sequence[Path] = ()
) -> dict[str, int]:
    """Checksums of all that decides the pixels. The sort variant does not, nor do the other channels."""
    cameras = 0
    for shot in shots:
        later = shot.following and replace(shot.following, following=None)
        cameras = checksum(replace(shot, following=later), cameras, digits=_DIGITS)
    chosen = settings.chosen_for(scene.background, software=False)
    return {
        "scene": scene.fingerprint(),
        "size": checksum(sorted({shot.camera.size for shot in shots})),
        "cameras": cameras,
        "settings": checksum(replace(chosen, variant="auto", channels=())),
        "holdout": checksum([path if path.is_file() else None for path in dict.fromkeys(holdouts)]),
    }
