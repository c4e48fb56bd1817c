# cython: binding=False, auto_pickle=False
"""Read-only lists and dicts. Subclasses in Python would take twice as long for each look-up."""

from cpython.dict cimport PyDict_GetItemWithError, PyDict_SetItem
from cpython.list cimport PyList_Append
from cpython.object cimport PyObject

from fastlm._base.errors import WrongTypeError


cdef refuse():
    raise WrongTypeError("a vocabulary is read-only: change a copy, made with list() or dict()")


cdef class ReadOnlyList(list):
    def _refuse(self, *arguments, **keywords):
        refuse()

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __setitem__(self, index, value):
        refuse()

    def __delitem__(self, index):
        refuse()

    def __iadd__(self, other):
        refuse()

    def __imul__(self, other):
        refuse()

    def __reduce__(self):
        return list, (list(self),)

    def _append(self, value):
        """Append in spite of the guard. Only the list's owner may call this."""
        PyList_Append(self, value)


cdef class ReadOnlyDict(dict):
    def _refuse(self, *arguments, **keywords):
        refuse()

    clear = pop = popitem = setdefault = update = _refuse

    def __setitem__(self, key, value):
        refuse()

    def __delitem__(self, key):
        refuse()

    def __ior__(self, other):
        refuse()

    def __reduce__(self):
        return dict, (dict(self),)

    def get(self, key, default=None, /):
        """As `dict.get`. The interpreter calls a method faster if it is the type's own."""
        cdef PyObject* value = PyDict_GetItemWithError(self, key)
        return <object>value if value else default

    def _set(self, key, value):
        """Set a key in spite of the guard. Only the dict's owner may call this."""
        PyDict_SetItem(self, key, value)
