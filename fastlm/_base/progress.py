"""Progress bars, on stderr."""

from functools import cache
from typing import Any


class ProgressBar:
    """What we use of tqdm's interface. This one shows nothing, and so need not import tqdm."""

    total: int | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None: ...
    def update(self, amount: float = 1) -> None: ...
    def reset(self, total: int | None = None) -> None: ...
    def set_postfix_str(self, text: str, refresh: bool = True) -> None: ...


@cache
def _visible_bar() -> Any:
    from tqdm import tqdm  # slow to import

    class VisibleBar(tqdm):
        monitor_interval = 0  # tqdm's watchdog thread would outlive the job

    return VisibleBar


def progress_bar(title: str, *, total: int | None, unit: str, show: bool) -> ProgressBar:
    """Return a context manager with `update(amount)`, which shows the speed and the time left."""
    if not show:
        return ProgressBar()
    return _visible_bar()(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        mininterval=0.25,
        smoothing=0.05,
        dynamic_ncols=True,
    )
