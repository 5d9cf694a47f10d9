"""Score a scene's renders against photographs, or against another scene's renders."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from splatrender.analysis.eval_views import View, Views, read_photo
from splatrender.analysis.scores import Scorer
from splatrender.errors import UsageError
from splatrender.model.drawable import Drawable
from splatrender.output import write_file
from splatrender.parallel import CORES
from splatrender.render.device.adapters import Gpu, open_gpu
from splatrender.render.renderer import Renderer
from splatrender.settings import Settings

PREFETCH_BYTES = 512 << 20  # of photographs that are decoded ahead
BATCH_BYTES = 256 << 20
SCORING_THREADS = 8  # they only copy pictures to the device
ERROR_GAIN = 4


@dataclass(frozen=True)
class ViewScore:
    name: str
    psnr: float
    ssim: float


@dataclass(frozen=True)
class Evaluation:
    psnr: float  # the mean over the views
    ssim: float
    views: list[ViewScore]
    missing: list[str]  # the views that have no photograph


def evaluate(
    scene: Drawable,
    views: Views,
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    *,
    against: Drawable | None = None,
    sheets: Sequence[Path] = (),
    device: int | str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """`sheets` names a PNG for each view, in which photograph, render and error lie side by side."""
    background = scene.background if isinstance(settings.background, str) else settings.background
    if background is None:
        raise UsageError("scores compare colours, so `background` cannot be transparent; give a colour")
    options = vars(replace(settings, background=background, pixel_format="uint8", channels=()))
    shots = [view.shot for view in views.scored]
    photo_bytes = max(4 * shot.camera.size[0] * shot.camera.size[1] for shot in shots)
    ahead = max(2, min(CORES + 2, PREFETCH_BYTES // photo_bytes))
    scores: list[ViewScore] = []
    with ExitStack() as stack:
        pool = ThreadPoolExecutor(CORES, "decode")
        stack.callback(pool.shutdown, cancel_futures=True)
        truths: Iterator[Future[np.ndarray]]
        if against is not None:
            reference = stack.enter_context(Renderer(against, **options, device=_in_small_batches(device)))
            truths = (pool.submit(np.asarray, frame.pixels) for frame in reference.render_many(shots))
        else:
            read = partial(read_photo, background=background)
            truths = _prefetched(pool, read, views.scored, ahead)
        renderer = stack.enter_context(Renderer(scene, **options, device=_in_small_batches(device)))
        scorer = stack.enter_context(Scorer(renderer.gpu))
        # A pool of its own, so that scoring never queues behind the photographs that are decoded ahead.
        scoring = ThreadPoolExecutor(CORES if sheets else min(CORES, SCORING_THREADS), "score")
        stack.callback(scoring.shutdown, cancel_futures=True)

        def score(index: int, truth: Future[np.ndarray], render: np.ndarray) -> ViewScore:
            if sheets:
                write_file(sheets[index], _sheet(truth.result()[:, :, :3], render))
            return ViewScore(views.scored[index].name, *scorer.score(truth.result(), render))

        pending: deque[Future[ViewScore]] = deque()
        for index, (truth, frame) in enumerate(zip(truths, renderer.render_many(shots), strict=True)):
            pending.append(scoring.submit(score, index, truth, frame.pixels))
            while pending and (len(pending) > ahead or index == len(shots) - 1 or pending[0].done()):
                scores.append(pending.popleft().result())
                on_progress(len(scores), len(shots))
    means = fmean(each.psnr for each in scores), fmean(each.ssim for each in scores)
    return Evaluation(*means, scores, list(views.missing))


def _in_small_batches(device: int | str | None) -> Gpu:
    """Decoding sets the pace, and the buffers of large batches take longer to allocate than they save."""
    gpu = open_gpu(device)
    return gpu.tuned(batch_bytes=min(gpu.tuning.batch_bytes, BATCH_BYTES))


def _prefetched(
    pool: Executor, read: Callable[[View], np.ndarray], views: Iterable[View], ahead: int
) -> Iterator[Future[np.ndarray]]:
    """Each view's photograph. The first `ahead` start to decode at once."""
    started = (pool.submit(read, view) for view in views)
    queue = deque(islice(started, ahead))

    def in_turn() -> Iterator[Future[np.ndarray]]:
        while queue:
            yield queue.popleft()
            queue.extend(islice(started, 1))

    return in_turn()


def _sheet(truth: np.ndarray, render: np.ndarray) -> bytes:
    error = np.maximum(truth, render) - np.minimum(truth, render)
    amplified = (np.arange(256) * ERROR_GAIN).clip(max=255).astype(np.uint8)[error]
    encoded = BytesIO()
    Image.fromarray(np.hstack([truth, render, amplified])).save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()
