"""scikit-learn's metadata routing, for estimators that do not inherit from its classes."""

import inspect
from copy import deepcopy
from typing import Any, TypeVar

from fastlm._base.errors import WrongTypeError

Estimator = TypeVar("Estimator", bound="RoutesMetadata")

_METHODS = "fit", "transform", "predict", "predict_proba", "decision_function", "score"
_TARGETS = "y", "labels"


class RoutesMetadata:
    """A method's metadata are its arguments, but for the texts and their labels."""

    _metadata_request: Any  # once something is requested. `clone` copies it

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn which metadata the methods take, and which are requested.

        Returns:
            Its `MetadataRequest`.
        """
        from sklearn.utils.metadata_routing import MetadataRequest  # only scikit-learn calls this

        if hasattr(self, "_metadata_request"):
            return deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in _METHODS:
            for name in self._metadata_names(method):
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self: Estimator, **requests: bool | str | None) -> Estimator:
        """Ask scikit-learn's meta-estimators to pass metadata on to `fit`.

        Args:
            **requests: for an argument of `fit`: True, False, or the name that it is passed under.

        Returns:
            The model itself.

        Raises:
            WrongTypeError: if `fit` has no such argument.
        """
        return self._request("fit", requests)

    def set_score_request(self: Estimator, **requests: bool | str | None) -> Estimator:
        """Ask scikit-learn's meta-estimators to pass metadata on to `score`.

        Args:
            **requests: as for `set_fit_request`.

        Returns:
            The model itself.
        """
        return self._request("score", requests)

    def _metadata_names(self, method: str) -> list[str]:
        function = getattr(type(self), method, None)
        parameters = list(inspect.signature(function).parameters.values())[2:] if function else []
        return [p.name for p in parameters if p.kind != p.VAR_KEYWORD and p.name not in _TARGETS]

    def _request(self: Estimator, method: str, requests: dict[str, Any]) -> Estimator:
        request = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in self._metadata_names(method):
                raise WrongTypeError(f"{type(self).__name__}.{method} has no argument `{name}`")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self
