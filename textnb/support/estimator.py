"""scikit-learn's conventions, followed without importing it, which takes over a second."""

import functools
import inspect
import sys
from typing import Any, Self

from textnb.errors import NotFittedError, TextnbError


class Estimator:
    """The constructor only stores its settings. Learnt state ends in an underscore."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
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

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
            error = _also(theirs) if theirs else NotFittedError
            raise error(f"this {type(self).__name__} has learnt nothing yet; call fit first")


@functools.cache
def _also(theirs: type[Exception]) -> type[Exception]:
    """An error that code written for scikit-learn catches too."""
    return type("NotFittedError", (NotFittedError, theirs), {})
