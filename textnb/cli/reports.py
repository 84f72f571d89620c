"""What `compare` and `evaluate` share in writing a report."""

from pathlib import Path
from typing import TYPE_CHECKING

from textnb.errors import TextnbError, import_extra

if TYPE_CHECKING:
    from textnb.files.corpus import Corpus


def check_report_path(report: str | None) -> None:
    """Fail before the work rather than after it, and never replace a file that is not a report."""
    if report is None:
        return
    from textnb.files.atomic import require_folder_of
    from textnb.report.markup import is_report

    import_extra("matplotlib", "report")
    path = Path(report)
    require_folder_of(path)
    if path.is_file() and path.stat().st_size and not is_report(path):
        raise TextnbError(f"{report} exists and is not a report; remove it, or give --report another file")


def wants_samples(asked: bool | None, *corpora: "Corpus") -> bool:
    """Reports get passed around, and mail is private."""
    return not any(corpus.has_mail for corpus in corpora) if asked is None else asked
