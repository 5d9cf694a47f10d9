"""Which views `eval` scores, and the photograph of each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image

from splatrender.cameras import Viewpoint, photographs, plan_animation, plan_still, plan_turntable, views
from splatrender.cameras.framing.training import looks_at
from splatrender.cameras.planner import Planner
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.readers.inria import TRAINER_NEAR
from splatrender.errors import InfoNote, SplatError, UsageError
from splatrender.formats.side_files import Training
from splatrender.model.camera import Camera, Size
from splatrender.model.drawable import Drawable
from splatrender.model.shot import Shot
from splatrender.settings import Colour

ORBIT_VIEWS = 24
INRIA_WIDTH = 1600  # Inria's trainer reduces wider photographs to this, unless it is given a resolution


@dataclass(frozen=True, eq=False)
class View:
    name: str
    shot: Shot
    photo: Path | None = None


@dataclass(frozen=True, eq=False)
class Views:
    scored: Sequence[View]
    missing: tuple[str, ...]  # the names of the views that have no photograph
    notes: tuple[str, ...]
    sources: tuple[Path, ...]


class _Moment(NamedTuple):
    """One time at which the views were photographed."""

    prefix: str  # of the views' names
    time: float | None  # None leaves each view its own
    photos: list[list[Path]]  # for each view, the files that match it


def photographed_views(
    scene: Drawable,
    viewpoint: Viewpoint,
    *,
    images: str | Path | None = None,
    every: int = 1,
    time: float | None = None,
) -> Views:
    """The views of a camera file, or of the scene's own dataset, each at the size of its photograph."""
    if images and not Path(images).is_dir():
        raise UsageError(f"{images} is not a folder; give `images` the folder of the photographs")
    planner = Planner(scene, replace(viewpoint, view=None), time)
    file, folder = _with_photographs(planner, Path(images) if images else None)
    planner.use(file := _with_trainers_near(file, planner))
    if not looks_at(file, planner.subject):
        planner.note(f"{file.title}: its cameras do not look at this scene; check `cameras` and `dataparser`")
    chosen = [views.pick(file, viewpoint.view)] if viewpoint.view is not None else views.every(file, every)
    moments = _moments(planner, file, folder)
    # A trainer's own reduction applies only to its own photographs.
    training = Training() if images else planner.dataset.training
    scored, missing = [], []
    for prefix, moment, photos in moments:
        for index in chosen:
            shot = file.shots[index]
            name = prefix + (shot.camera.name or (photos[index][0].name if photos[index] else str(index)))
            if not photos[index]:
                missing.append(name)
                continue
            camera = _camera_of(photos[index][0], shot.camera, planner, training)
            scored.append(View(name, Shot(camera, shot.time if moment is None else moment), photos[index][0]))
    if not scored:
        raise SplatError(
            f"{folder}: there is no photograph of any chosen view, such as {missing[0]!r}; check `images`"
        )
    photo, uses = Counter(view.photo for view in scored).most_common(1)[0]
    if uses > 1:  # Inria's cameras.json of a Blender scene names its training and test views alike
        raise SplatError(
            f"{file.title}: {uses} views have the same name, so it is unknown which one took {photo}; "
            "give a file with one view for each photograph as `cameras`, such as transforms_test.json"
        )
    first = scored[0].shot.camera
    lens = f"{first.size[0]}x{first.size[1]}, with `near` {first.near:g}"
    planner.note(InfoNote(f"scoring {len(scored):,} views of {file.title} against {folder}, at {lens}"))
    sources = (
        *planner.dataset.files(file),
        *(path for *_, photos in moments for each in photos for path in each),
    )
    return Views(scored, tuple(missing), tuple(planner.notes), sources)


def rendered_views(
    scene: Drawable, viewpoint: Viewpoint, *, every: int = 1, time: float | None = None
) -> Views:
    """Views that need no photographs: those of a camera file or of the scene's dataset, or else an orbit."""
    if viewpoint.view is not None:
        plan = plan_still(scene, viewpoint, time=time)
    elif viewpoint.cameras or Planner(scene, viewpoint).beside:
        plan = plan_animation(scene, viewpoint, every=every, time=time)
    else:
        plan = plan_turntable(scene, viewpoint, frames=-(-ORBIT_VIEWS // every), time=time)
    scored = [View(shot.camera.name or f"{index:04d}", shot) for index, shot in enumerate(plan.shots)]
    return Views(scored, (), plan.notes, plan.sources)


def read_photo(view: View, background: Colour) -> np.ndarray:
    """(height, width, 4) uint8 at the view's size, over the background. The fourth channel means nothing."""
    assert view.photo
    size = view.shot.camera.size
    pixels = np.empty((size[1], size[0], 4), np.uint8)
    # Pillow's view of the array. `np.asarray(image)` would copy twice, and keep other threads waiting.
    target = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1).im
    with _opened(view.photo) as image:
        # It is decoded in one block, since a thread waits for the interpreter's lock after each.
        image.decodermaxblock = 1 << 24  # type: ignore[attr-defined]
        as_it_is = (image.mode, image.size) == ("RGB", size) and not image.has_transparency_data
        if as_it_is and image.format in ("JPEG", "PNG"):
            image.im = target  # decoded in place
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            red, green, blue = (round(255 * level) for level in background)
            behind = Image.new("RGBA", image.size, (red, green, blue))
            image = Image.alpha_composite(behind, image.convert("RGBA"))
        if image.mode != "RGB":
            image = image.convert("RGB")
        if image.size != size:
            image = image.resize(size, Image.Resampling.BICUBIC)
        image.load()
        if image.im is not target:
            target.paste(image.im, (0, 0, *size))
    return pixels


def _with_photographs(planner: Planner, images: Path | None) -> tuple[CameraFile, Path]:
    """The first camera file that has any photographs, and their folder."""
    dataset, tried = planner.dataset, None
    for file in [planner.file] if planner.file else _capture_files(planner):
        own = dataset.photo_folders(file)
        folders = [images, images / (file.photo_folder or Path("images")).name] if images else own
        tried = tried or (file, folders)
        for folder in folders:
            if any(photographs.matches(file, folder)):
                return file, folder
    if not tried:
        raise UsageError(
            "no camera file lies beside the scene; give `cameras`, or `against` with another scene"
        )
    file, folders = tried
    name, where = file.shots[0].camera.name, f"in {folders[0]}" if folders else "beside it"
    raise SplatError(
        f"{file.title}: none of its photographs{f', such as {name!r},' if name else ''} is {where}; "
        "give their folder as `images`, or another scene as `against`"
    )


def _with_trainers_near(file: CameraFile, planner: Planner) -> CameraFile:
    """Where nothing tells the trainer's near plane, it is taken to be that of Inria's, as in the papers.

    gsplat and nerfstudio keep 0.01, and shrink the world to about a unit, so that 0.2 would cut into it.
    """
    distance = median(planner.subject.distance_from(shot.camera) for shot in file.shots[:9])
    by_nerfstudio = file.format.startswith("ns-") or planner.viewpoint.dataparser
    if file.has_near or planner.dataset.training.gsplat or by_nerfstudio or distance < 1.5:
        return file
    return file.with_near(TRAINER_NEAR)


def _capture_files(planner: Planner) -> Iterator[CameraFile]:
    """The dataset's camera files. Where it is split into several, the test views come first."""
    paths = planner.dataset.paths
    order = {"transforms_train.json": 2, "transforms_val.json": 1}
    for path in sorted(paths, key=lambda path: order.get(path.name, 0)):
        if path.name != "settings.json" and (file := planner.dataset.cameras(path)).training:
            yield file


def _moments(planner: Planner, file: CameraFile, folder: Path) -> list[_Moment]:
    assert not isinstance(planner.time, tuple)
    if planner.scene.dynamic and not file.timed and planner.time is None:
        # Spacetime Gaussians keeps the photographs of frame N in colmap_N/images.
        if numbered := re.fullmatch(r"colmap_(\d{1,9})", folder.parent.name):
            clip, moments = planner.clip, []
            for frame in range(clip.frames):
                name = f"colmap_{int(numbered[1]) + frame}"
                photos = photographs.matches(file, folder.parent.with_name(name) / folder.name)
                moments.append(_Moment(f"{name}/", clip.end * frame / clip.frames, photos))
            return moments
        planner.note(f"{file.title} has no times, so the scene is scored at time 0; see `time`")
    return [_Moment("", planner.time, photographs.matches(file, folder))]


def _camera_of(photo: Path, camera: Camera, planner: Planner, training: Training) -> Camera:
    """The view's camera at the size at which its photograph is scored."""
    assert planner.file
    with _opened(photo) as image:
        stored = image.size
    size = planner.viewpoint.size or _trained_size(stored, training)
    if planner.file.fixed_side != "height" or not planner.file.has_lens:  # the file has no size of its own
        camera = planner.adapted(camera, stored)
    for shape, what in (camera.size, "its camera is"), (size, "`size` is"):
        # Reducing a photograph rounds each side, by up to a pixel.
        if abs(stored[0] * shape[1] - stored[1] * shape[0]) > 1.5 * max(sum(stored), sum(shape)):
            raise SplatError(
                f"{photo} is {stored[0]}x{stored[1]}, but {what} {shape[0]}x{shape[1]}, of another shape; "
                "use the photographs that the scene was trained on, neither cropped nor turned"
            )
    scale = np.divide(size, camera.size)
    focal, principal = (tuple((scale * each).tolist()) for each in (camera.focal, camera.principal))
    return planner.adapted(camera.unchecked_replace(size=size, focal=focal, principal=principal), size)


def _trained_size(size: Size, training: Training) -> Size:
    """The size to which Inria's trainer, and those built on it, reduced a photograph."""
    resolution, (width, height) = training.values.get("resolution"), size
    if training.gsplat or not isinstance(resolution, int | float):
        return size
    if resolution in (1, 2, 4, 8):
        return max(1, round(width / resolution)), max(1, round(height / resolution))
    factor = max(1, width / (resolution if resolution > 0 else INRIA_WIDTH))
    return max(1, int(width / factor)), max(1, int(height / factor))


@contextmanager
def _opened(photo: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(photo, formats=("JPEG", "PNG", "WEBP", "TIFF", "BMP")) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, too large, or not a photograph"
        raise SplatError(f"{photo}: {cause}; copy it again") from None
