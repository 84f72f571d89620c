"""The errors that a user can cause, and so can mend."""

import functools
import importlib
import re
import sys
from types import ModuleType

_OPTION = re.compile(r"(?<=[ (])--([a-z][a-z-]*)(?: (check\.csv|csv|lines|new_\S*|[,.](?= |$)|'[^']+'|\"'\"))?")
_SWITCHES = {
    "force": "force=True",
    "teacher": "teacher=True",
    "verbatim": "verbatim=True",
    "no-header": "header=False",
    "multi-label": "multi_label=True",
    "no-multi-label": "multi_label=False",
}


class TextnbError(ValueError):
    """A mistake in the input or the settings. The message is one line that names the place and the remedy.

    A message is written with the command line's options, such as `--force`. A Python caller reads `force=True`.
    """

    @property
    def for_command(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return _OPTION.sub(_as_argument, self.for_command)


class NotFittedError(TextnbError, AttributeError):
    """A model was used before it was trained."""

    def __reduce__(self) -> tuple[object, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    """Code that was written for scikit-learn catches it too."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (_also(theirs) if theirs else NotFittedError)(message)


@functools.cache
def _also(theirs: type[Exception]) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {})


def _as_argument(option: re.Match[str]) -> str:
    name, value = option.groups()
    if value and value[0] not in "'\"":
        value = repr(value)
    return _SWITCHES.get(name, f"{name.replace('-', '_')}={value or '...'}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TextnbError(
            f"this needs {module.partition('.')[0]}; in the textnb folder, run: pip install '.[{extra}]'"
        ) from error
