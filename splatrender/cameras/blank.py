"""Name the likely cause when no frame of a job shows anything."""

from collections.abc import Sequence

import numpy as np

from splatrender.cameras.planner import Planner
from splatrender.model.shot import Shot

PROBES = 8


def why_blank(planner: Planner, shots: Sequence[Shot]) -> str:
    """One clause with the cause, and one with the remedy."""
    scene, subject, file = planner.scene, planner.subject, planner.file
    if not any(len(sample) for sample in scene.samples()):
        crop = " and the camera path's crop" if file and file.crop else ""
        return f"no splat is left to draw; check the file and any cleaning{crop}"
    shots = shots[:: -(-len(shots) // PROBES)]
    cameras = [shot.camera for shot in shots]
    if any(map(subject.share_in_view, cameras)):
        if scene.dynamic and not any(0 <= shot.time <= planner.clip.end for shot in shots):
            return "the scene's time is outside its clip; give a `time` from 0 to 1"
        moment = ", or shows only at another `time`" if scene.dynamic else ""
        return f"what is in view is too faint, too small or of the background's colour{moment}"
    if any(subject.share_in_view(camera.unchecked_replace(near=1e-20)) for camera in cameras):
        return f"all that is in view is nearer than the near plane, {cameras[0].near:g}; lower `near`"

    half_turn = np.diag([1, -1, -1])
    turned = [
        each.unchecked_replace(world_from_camera=each.world_from_camera @ half_turn) for each in cameras
    ]
    cause = "the scene is " + (
        "behind the camera" if any(map(subject.share_in_view, turned)) else "out of view"
    )
    if not file:
        return f"{cause}; check `eye` and `target`, or leave them out"
    if file.keyframes:
        return f"{cause}; check each key's eye and target"
    if file.original_from_world is not None:
        return f"{cause}; if nerfstudio trained it, add `dataparser`, and if gsplat did, keep its cfg.yml"
    return f"{cause}; check that {file.title} belongs to this scene, and is in its coordinates"
