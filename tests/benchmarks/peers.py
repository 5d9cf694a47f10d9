"""The same views through gsplat and splat-transform. None stands for a peer that is absent or unable."""

import json
import re
import shutil
import subprocess
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from splatrender import Scene

SH_C0 = 0.28209479177387814


def gsplat_drawer(scene, shots):
    """A function that draws every shot and waits for the last."""
    if not find_spec("gsplat") or not isinstance(scene, Scene) or scene.decoder:
        return None
    import torch
    from gsplat import rasterization, rasterization_2dgs

    def tensor(array):
        return torch.tensor(np.asarray(array, np.float32), device="cuda")

    means, rotations, scales, opacities, colours = map(
        tensor, (scene.means, scene.rotations, scene.scales, scene.opacities, scene.colours)
    )
    if scene.sh is not None:
        colours = torch.cat([(colours[:, None] - 0.5) / SH_C0, tensor(scene.sh)], dim=1)
    if scene.motion:
        peaks, lifetimes, paths, spins = map(tensor, vars(scene.motion).values())

    def matrices(camera):
        pose = np.eye(4)
        pose[:3] = np.column_stack([camera.world_from_camera, camera.position])
        (fx, fy), (cx, cy) = camera.focal, camera.principal
        return tensor([np.linalg.inv(pose)]), tensor([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]])

    def splats_at(time):
        if not scene.motion:
            return means, rotations, scales, opacities
        dt = (time - peaks)[:, None]
        moved = means + dt * (paths[:, 0] + dt * (paths[:, 1] + dt * paths[:, 2]))
        return moved, rotations + dt * spins, scales, opacities * torch.exp(-((dt[:, 0] / lifetimes) ** 2))

    rasterize = {
        "3dgs": rasterization,
        "2dgs": rasterization_2dgs,
        "3dgut": partial(rasterization, with_ut=True, with_eval3d=True),
    }[scene.kernel]
    views = [matrices(shot.camera) for shot in shots]

    @torch.no_grad()
    def draw():
        for shot, view in zip(shots, views, strict=True):
            options = {"sh_degree": scene.sh_degree or None, "packed": False, "near_plane": shot.camera.near}
            rasterize(*splats_at(shot.time), colours, *view, *shot.camera.size, **options)
        torch.cuda.synchronize()

    return draw


def splat_transform_ms(path, scene, shots):
    """The render time that it reports for the shots, less that for the first alone, which is its warm-up."""
    if not shutil.which("splat-transform") or scene.dynamic:
        return None

    def pose(camera):
        turned = np.array([-1, -1, 1])  # its world is the file's, half a turn about Z
        _, down, forward = camera.world_from_camera.T
        vectors = {"position": camera.position, "target": camera.position + forward, "up": -down}
        return {name: (turned * at).tolist() for name, at in vectors.items()} | {"fov": camera.fov_y_degrees}

    def seconds(some):
        with tempfile.TemporaryDirectory() as folder:
            track = Path(folder, "track.json")
            track.write_text(json.dumps({"frameRate": 30, "frames": [pose(shot.camera) for shot in some]}))
            size = "{}x{}".format(*shots[0].camera.size)
            options = ["--verbose", "--camera-track", track, "--resolution", size]
            result = subprocess.run(
                ["splat-transform", path, *options, Path(folder, "out.webp")], capture_output=True, text=True
            )
        found = re.search(r"render (?:(\d+)m)?([\d.]+)s", result.stdout + result.stderr)
        return found and 60 * int(found[1] or 0) + float(found[2])

    seconds(shots[:1])  # fills the driver's shader cache
    alone, together = seconds(shots[:1]), seconds([shots[0], *shots])
    return alone and together and 1e3 * (together - alone) / len(shots)
