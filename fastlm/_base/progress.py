"""Progress bars, on stderr."""

from tqdm import tqdm


class ProgressBar(tqdm):
    monitor_interval = 0  # tqdm's watchdog thread would outlive the job


def progress_bar(title: str, *, total: int | None, unit: str, show: bool) -> ProgressBar:
    """Return a context manager with `update(amount)`, which shows the speed and the time left."""
    return ProgressBar(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        mininterval=0.25,
        smoothing=0.05,
        dynamic_ncols=True,
        disable=not show,
    )
