"""The variants of the shaders that the renderer assembles, for other compilers to check."""

from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np
from pictures import cloud, lens_camera

from splatrender import Sampling
from splatrender.render import channels, pipeline
from splatrender.render.batch import Batch, Capacity, Host, Pass
from splatrender.render.device import tuning
from splatrender.render.device.adapters import open_gpu
from splatrender.render.packed_views import Lens
from splatrender.render.regions import regions
from splatrender.render.stages import quads
from splatrender.render.upload import Upload
from splatrender.settings import Kernel, Projection, Settings
from splatrender.timings import Timings


def cases():
    """Each kernel under each lens, and then each other switch once: a scene, a camera and settings."""
    for kernel, projection in product(get_args(Kernel), get_args(Projection)):
        scene, camera = replace(cloud(3), kernel=kernel), lens_camera(projection)
        yield scene, camera, Settings("gpu")
        if projection in ("perspective", "fisheye"):
            yield scene, replace(camera, radial=(0.1,)), Settings("gpu")
    plain, blur = lens_camera("perspective"), Sampling(4)
    marked = replace(cloud(3, sh_degree=2), features=np.ones((3, 20), "f4"), labels=np.arange(3), linear=True)
    yield (
        marked,
        plain,
        Settings("gpu", channels=("median_depth", "normals", "mattes", "alpha"), sampling=blur),
    )
    yield cloud(3, decoder="sandwich"), plain, Settings("gpu", channels=("depth",), pixel_format="uint16")
    yield replace(cloud(3, sh_degree=3, dynamic=True), antialias=True), plain, Settings(pixel_format="yuv420")
    yield cloud(3), plain.resized((3840, 2160)), Settings("gpu", background=None, pixel_format="float32")


def variants(shapes=(tuning.DISCRETE, tuning.SOFTWARE)):
    """Every `Shader` of the cases, each once. It has `file`, `entry`, `target` and `code`.

    `render.device.shaders.compile_all(gpu, variants())` compiles them with a device's own compiler.
    """
    found, gpu = {}, open_gpu()
    for (scene, camera, settings), shape in product(cases(), shapes):
        settings, host = settings.chosen_for(scene.background, False), Host(_Never(), Timings())
        uploads = (Upload(gpu, scene, *host),)
        for layout in channels.passes(channels.channels_of(settings, uploads)):
            holdout = bool(settings.channels)
            region = regions(shape, camera.size, len(layout.sources))[0]
            work = Pass(shape, settings, uploads, Lens.of(camera), holdout, layout, region)
            batch = Batch(work, Capacity(1, 2, 1, 1, 1, 3), host)
            pipeline.whole_frames(batch, fetch=True)
            pipeline.finish(batch, is_last=True, fetch=True)
            pipeline.read_slab(batch, probes=True)
            quads.draw_quads(batch, 1, resumes=False)
            quads.copy_to_canvas(batch)
            found |= {each.shader: None for part in batch.commands.submissions for each in part.dispatches}
    return list(found)


class _Never:
    """Stands in for the threads that would fill an upload."""

    def submit(self, *work):
        return None
