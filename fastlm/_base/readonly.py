"""Read-only arrays, for data that users see and native code relies on."""

from typing import Any, TypeVar

from numpy.typing import NDArray

Array = TypeVar("Array", bound=NDArray[Any])


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view
