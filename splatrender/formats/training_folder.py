"""Where a trainer leaves the files that belong to a model."""

from pathlib import Path


def folders_beside(model: Path) -> list[Path]:
    """The model's own folder, and then the top of its training folder if it lies in one."""
    folder = model.parent.resolve()
    return [folder, folder.parents[1]] if folder.match("point_cloud/iteration_*") else [folder]
