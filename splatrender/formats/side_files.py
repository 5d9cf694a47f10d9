"""What a trainer leaves beside its model."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from splatrender.formats.reader import Unreadable
from splatrender.formats.scene_file import SceneFile
from splatrender.limits import MAX_CONFIG_BYTES
from splatrender.model.scene import Scene

_DATASET = ("transforms*.json", "sparse/*.*", "sparse/0/*.*", "poses_bounds.npy")
_PHOTOGRAPHS = ("images", "images_*", "input", "train", "test", "val")
_RUN = (
    *("cfg_args", "cfg.yml", "cameras.json", "exposure.json", "dataparser_transforms.json", "settings.json"),
    *("input.ply", "point_cloud/iteration_*/point_cloud.*", "ply/point_cloud_*"),
)
_is_file = os.path.isfile  # unlike Path.is_file, it is false where there is no permission
_GSPLAT_KEYS = {"antialiased", "normalize_world_space", "with_eval3d", "data_factor"}
_ARGUMENT = re.compile(
    r"""\b(\w++)\s*+=\s*+('.{0,4096}?'|".{0,4096}?"|[^,=\s]*?)\s*+(?=,\s*+\w++\s*+=|,?\s*+\)\Z)"""
)


@dataclass(frozen=True)
class Training:
    """A run's settings, from gsplat's `cfg.yml` or the `cfg_args` of Inria's trainer and its forks."""

    path: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)  # only strings, numbers and booleans
    fault: str | None = None  # why the file could not be read

    @property
    def gsplat(self) -> bool:
        return self.path is not None and self.path.name == "cfg.yml" and not self.fault

    @property
    def normalised(self) -> bool:
        """Whether the trainer moved the world, so that the model is not in its dataset's coordinates."""
        return self.gsplat and self.values.get("normalize_world_space") is not False

    @property
    def data_folder(self) -> Path | None:
        """The dataset, if it is on this machine. A relative path starts wherever the trainer was run."""
        name = self.values.get("data_dir" if self.gsplat else "source_path")
        if not (self.path and name and isinstance(name, str)):
            return None
        name = name.replace("\\", "/")
        if name.startswith("//"):  # looking for a network share would contact whichever host it names
            return None
        return next(filter(os.path.isdir, (start / name for start in (*self.path.parents, Path()))), None)

    def applied(self, scene: Scene) -> Scene:
        """The scene as this run drew it."""
        white = self.values.get("white_background") is True
        along_rays = self.gsplat and self.values.get("with_eval3d") is True and scene.kernel == "3dgs"
        faults = (f"its training settings are not used: {self.fault}",) if self.fault else ()
        return replace(
            scene,
            background=(1.0, 1.0, 1.0) if white else scene.background,
            antialias=scene.antialias or (self.gsplat and self.values.get("antialiased") is True),
            kernel="3dgut" if along_rays else scene.kernel,
            notes=scene.notes + faults,
        )


def folders_beside(model: Path) -> list[Path]:
    """The model's own folder, and then the top of its training folder if it lies in one."""
    folder = model.parent.resolve()
    if folder.match("point_cloud/iteration_*"):
        return [folder, folder.parents[1]]
    if folder.name == "ply" and _is_file(folder.parent / "cfg.yml"):
        return [folder, folder.parent]
    return [folder]


def beside(model: SceneFile, name: str) -> SceneFile | None:
    """The file of this name next to a model, or at the top of its training folder."""
    path = next(filter(_is_file, (folder / name for folder in folders_beside(model.path))), None)
    return model.other(path) if path else None


def belonging_to(model: Path) -> list[Path]:
    """The other files of a model's training run and dataset, and the folders of its photographs."""
    folders = folders_beside(model)
    found = [path for folder in folders for path in _matches(folder, _RUN) if not is_saved_cameras(path)]
    for folder in filter(None, [*folders, read_training(model).data_folder]):
        if cameras := _matches(folder, _DATASET):
            found += cameras + _matches(folder, _PHOTOGRAPHS)
    return found


def read_training(model: Path | SceneFile) -> Training:
    """The settings that a model was trained with. Nothing in their file is ever run or constructed."""
    model = model if isinstance(model, SceneFile) else SceneFile(model)
    for name, parse in ("cfg_args", _parse_namespace), ("cfg.yml", _parse_yaml):
        if file := beside(model, name):
            try:
                values = parse(file.read_all(MAX_CONFIG_BYTES).decode("utf-8-sig", "replace").strip())
            except (Unreadable, OSError) as error:
                return Training(file.path, fault=f"{file.path}: {getattr(error, 'strerror', error)}")
            if values is not None:
                return Training(file.path, values)
    return Training()


def first_frames(models: list[Path]) -> dict[Path, int]:
    """The frame of the video at which each Spacetime Gaussians clip starts, if each has one of its own."""
    starts = {}
    for model in models:
        data = str(read_training(model).values.get("source_path"))
        if not (found := re.search(r"colmap_(\d{1,9})[/\\]*$", data)):
            return {}
        starts[model] = int(found[1])
    return starts if len(set(starts.values())) == len(models) else {}


def _parse_namespace(text: str) -> dict[str, Any]:
    """`Namespace(key=value, ...)`. Python's own parser would fail on a path in some code pages."""
    if not (re.match(r"[\w.]*Namespace\(", text) and text.endswith(")")):
        raise Unreadable("it is not of the form Namespace(key=value, ...); mend it or remove it")
    values: dict[str, Any] = {}
    for key, value in _ARGUMENT.findall(text):
        if value.startswith(("'", '"')):
            values[key] = value[1:-1].replace("\\\\", "\\")
        elif value in ("True", "False"):
            values[key] = value == "True"
        else:
            with suppress(ValueError):
                values[key] = int(value) if value.lstrip("-").isdecimal() else float(value)
    return values


@lru_cache(maxsize=4)  # the frames of a sequence share one
def _parse_yaml(text: str) -> dict[str, Any] | None:
    """The plain values at the top of gsplat's settings, or None for another program's."""
    import yaml

    plain = {f"tag:yaml.org,2002:{kind}" for kind in ("bool", "int", "float", "str")}
    try:
        root, constructor = yaml.compose(text, yaml.SafeLoader), yaml.constructor.SafeConstructor()
        pairs = root.value if isinstance(root, yaml.MappingNode) else []
        values = {
            key.value: constructor.construct_object(value)
            for key, value in pairs
            if all(isinstance(node, yaml.ScalarNode) and node.tag in plain for node in (key, value))
        }
    except (yaml.YAMLError, ValueError, LookupError, OverflowError, RecursionError):
        raise Unreadable("it is not valid YAML; mend it or remove it") from None
    return values if values.keys() & _GSPLAT_KEYS else None


def is_saved_cameras(path: Path) -> bool:
    """A cameras.json from `save_cameras` may be saved again. No trainer writes this key."""
    with suppress(Unreadable, OSError):
        file = SceneFile(path)
        return path.name == "cameras.json" and b'"following"' in file.read(0, min(file.size, 4096))
    return False


def _matches(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    with suppress(OSError):
        return [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.exists()]
    return []
