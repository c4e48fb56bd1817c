"""Read-only arrays, lists and dicts, for data that users see and native code relies on."""

from typing import Any, NoReturn, TypeVar

from numpy.typing import NDArray

from fastlm._base.errors import WrongTypeError

Array = TypeVar("Array", bound=NDArray[Any])


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise WrongTypeError("a vocabulary is read-only: change a copy, made with list() or dict()")


class ReadOnlyList(list[Any]):
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


class ReadOnlyDict(dict[Any, int]):
    clear = pop = popitem = setdefault = update = __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)
