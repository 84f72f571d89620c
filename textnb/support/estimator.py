"""scikit-learn's conventions, followed without importing it, which takes over a second."""

import copy
import functools
import inspect
from typing import TYPE_CHECKING, Any, Self

from textnb.errors import TextnbError, not_fitted

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest


class Estimator:
    """The constructor only stores its settings. Learnt state ends in an underscore."""

    @classmethod
    @functools.cache  # reading a signature takes as long as training on a small table
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name. `deep` is accepted for scikit-learn's sake, and has no effect."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: object) -> Self:
        """Change the constructor's arguments named in `params`, for the next `fit`."""
        if unknown := params.keys() - self._defaults().keys():
            raise TextnbError(
                f"{type(self).__name__} has no setting {min(unknown)!r}; it has {', '.join(self._defaults())}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{name}={shown[name]}" for name, usual in self._defaults().items() if shown[name] != repr(usual))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def get_metadata_routing(self) -> "MetadataRequest":
        """Which arguments scikit-learn's pipelines and searches are to pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):  # scikit-learn's `clone` keeps this name
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score") if hasattr(self, "score") else ():
            getattr(request, method).add_request(param="sample_weight", alias=None)
        return request

    def _request(self, method: str, *, sample_weight: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request: MetadataRequest = request
        return self

    set_fit_request = functools.partialmethod(_request, "fit")
    set_partial_fit_request = functools.partialmethod(_request, "partial_fit")
    set_score_request = functools.partialmethod(_request, "score")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"this {type(self).__name__} has learnt nothing yet; call fit first")
