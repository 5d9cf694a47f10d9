"""Draw each of a command's scenes, loading the next ones meanwhile."""

import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from splatrender.cli.console import complain
from splatrender.cli.options.scene_options import one_scene
from splatrender.cli.planning_pool import PlanningPool
from splatrender.cli.request import Request
from splatrender.cli.writing import output_of, report_timings, write
from splatrender.errors import DeviceLostError, InfoNote, SplatError, UsageError
from splatrender.output import PASSES, Output, names
from splatrender.parallel import CORES

if TYPE_CHECKING:
    from splatrender.cameras import Plan
    from splatrender.model.drawable import Drawable

Planning = Callable[[Request, Output], "tuple[Drawable, Plan]"]

_MOST_AHEAD = 8
_MOST_SHOTS = 1000  # that are worth sending back from a worker
_SMALL_BYTES = 32 << 20  # of a scene's file; only one larger scene is loaded ahead
_LONE_BYTES = 128 << 20  # a larger scene's upload lasts long enough to hide its framing


def write_each(request: Request, planning: Planning) -> None:
    """Where the outputs' names hold {scene}, a scene that fails is reported, and the rest go on."""
    paths = [request[name] for name in ("path", *PASSES, "save_cameras") if request[name]]
    lacking = [path for path in paths if "{scene}" not in str(path)]
    if lacking == paths:
        _write_one(request.for_scene(one_scene(request["scenes"])), planning)
        return
    output_of(request)  # what is wrong for every scene is told once
    from splatrender.formats import each_scene

    scenes = list(dict.fromkeys(each_scene(request["scenes"])))
    if lacking and len(scenes) > 1:
        raise UsageError(f"{lacking[0]} would be written for every scene; put {{scene}} in its name too")
    request.inputs.add(filter(os.path.isfile, map(Path, scenes)))
    # A worker loads its scene a second time, which pays for small scenes and spare cores.
    workers = min(CORES // 2, sum(map(_is_small, scenes)) // 2, _MOST_AHEAD)
    with closing(PlanningPool(workers)) if workers > 1 else nullcontext() as pool:
        request.start_gpu()
        request.check()
        each = list(map(request.for_scene, scenes, _labels(scenes)))
        for one in each:
            one.planning_pool = pool if _is_small(one["scene"]) else None
        failed = _write_all(request, deque(each), planning)
    report_timings(request)
    if failed:
        request.console.note(f"{failed:,} of {len(scenes):,} scenes failed")
        raise click.exceptions.Exit(1)


def _write_one(request: Request, planning: Planning) -> None:
    output = output_of(request)
    with closing(PlanningPool(1)) if _worker_pays(request) else nullcontext() as request.planning_pool:
        request.start_gpu()
        planned = planning(request, output)
    write(request, *planned, output)


def _worker_pays(request: Request) -> bool:
    """A worker on a spare core starts during our imports, and frames the scene while the device opens."""
    is_light = _is_small(request["scene"], _LONE_BYTES) and (request["frames"] or 0) <= _MOST_SHOTS
    return request.is_framed and is_light and CORES > 2 and "numpy" not in sys.modules


def _write_all(request: Request, waiting: deque[Request], planning: Planning) -> int:
    """Returns how many failed."""

    def planned(one: Request) -> "tuple[Drawable, Plan, Output]":
        output = output_of(one)
        return *planning(one, output), output

    count = len(waiting)
    ahead: deque[tuple[Request, Future[tuple[Drawable, Plan, Output]]]] = deque()
    loaders = ThreadPoolExecutor(_MOST_AHEAD, "load")
    failed = 0
    try:
        for number in range(1, count + 1):
            while waiting and (
                len(ahead) < 2 or (len(ahead) <= _MOST_AHEAD and _is_small(waiting[0]["scene"]))
            ):
                ahead.append((waiting[0], loaders.submit(planned, waiting.popleft())))
            if number == 1:
                device = request.open_device()
            one, loading = ahead.popleft()
            request.console.note(InfoNote(f"{one['scene']} ({number:,} of {count:,}): {one['path']}"))
            wait([loading])
            one.console.release()
            try:
                write(one, *loading.result(), device=device)
            except DeviceLostError:
                raise
            except (SplatError, MemoryError) as error:
                complain(one.console.about(str(error) or "out of memory"))
                failed += 1
    finally:
        loaders.shutdown(wait=False, cancel_futures=True)
    return failed


def _labels(scenes: list[str]) -> list[str]:
    """What {scene} becomes. Where two would be alike, they gain their extension or their folder."""
    from splatrender.formats import scene_name

    def choices(scene: str) -> list[str]:
        name, path = scene_name(scene), Path(scene).absolute()
        folders = [part for part in path.parent.parts[1:] if part != name]
        prefixed = ["_".join([*folders[-count:], name]) for count in range(1, len(folders) + 1)]
        return [name, name + path.suffix.replace(".", "_"), *prefixed]

    alike: dict[str, dict[str, list[str]]] = {}
    for scene in scenes:
        found = choices(scene)
        alike.setdefault(names.folded(found[0]), {})[scene] = found
    labels: dict[str, str] = {}
    for group in alike.values():
        columns = list(zip(*group.values(), strict=False))
        apart = (column for column in columns if len(set(map(names.folded, column))) == len(group))
        labels |= zip(group, next(apart, columns[0]), strict=True)
    # No label may be read as a pattern, or as the folder above.
    return names.distinct(names.FIELD.sub("_", labels[scene]).strip(".") or "_" for scene in scenes)


def _is_small(scene: str, limit: int = _SMALL_BYTES) -> bool:
    with suppress(OSError):
        path = Path(scene)  # a JSON file is small, but names large ones
        return path.is_file() and path.suffix != ".json" and path.stat().st_size < limit
    return False
