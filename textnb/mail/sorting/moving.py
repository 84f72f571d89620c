"""Moving a message just once: each move is in the journal before it begins."""

import logging

from textnb.files.mail.folders import INBOX
from textnb.mail.sorting.mailbox import GoneError, Mailbox, RefusedError
from textnb.mail.sorting.state import Entry, Stage, State
from textnb.mail.sorting.survey import Survey

log = logging.getLogger(__name__)

_FINISHED = {Stage.FILING: Stage.FILED, Stage.UNDOING: Stage.OVER}


class Mover:
    """An entry at the stage FILING goes from the inbox to its folder, and one at UNDOING goes back."""

    def __init__(self, mailbox: Mailbox, state: State, survey: Survey) -> None:
        self._mailbox, self._state, self._survey = mailbox, state, survey
        self.refused: set[str] = set()  # folders that are not tried again in this run

    def move(self, entry: Entry, key: str) -> bool:
        """Whether it moved."""
        if entry.folder in self.refused:
            return False
        source, target = _route(entry)
        originals, copies = (len(self._survey.keys(entry.identity, folder)) for folder in (source, target))
        entry = self._state.write(entry._replace(key=key, originals=originals, copies=copies))
        self._state.commit()
        try:
            new_key = self._mailbox.move(source, key, target)
        except GoneError:
            self._cancel(entry)
            return False
        except RefusedError as error:  # it may have been copied, so the next run looks into it
            self._refuse(entry, error)
            return False
        self._survey.note_move(entry.identity, source, key, target, new_key)
        # This reaches the disk with the next move or the end of the run. Should it not, `recover` finds the message.
        self._state.write(entry._replace(stage=_FINISHED[entry.stage]))
        return True

    def recover(self, *, apply: bool) -> None:
        """Find how far each unfinished move got. Without `apply`, one that is half done stays so."""
        for entry in self._state.journal():
            source, target = _route(entry)
            if entry.stage not in _FINISHED or entry.folder in self._survey.unread:
                continue
            originals = self._survey.keys(entry.identity, source)
            if len(self._survey.keys(entry.identity, target)) > entry.copies:
                if apply:
                    self._finish(entry, originals)
            elif entry.key in originals:
                self._cancel(entry)
            else:  # it may have moved and been moved again, so it is not tried twice
                self._state.write(entry._replace(stage=Stage.OVER))
        self._state.commit()

    def _finish(self, entry: Entry, originals: list[str]) -> None:
        """The copy has arrived. If the keys have changed since, only a lone original can be told from any twin."""
        source, _ = _route(entry)
        key = originals[0] if len(originals) == entry.originals == 1 else entry.key
        try:
            if source in self._survey.roles:
                self._mailbox.remove(source, key)
                self._survey.note_removal(entry.identity, source, key)
        except RefusedError as error:
            self._refuse(entry, error)
            return
        self._state.write(entry._replace(stage=_FINISHED[entry.stage]))

    def _cancel(self, entry: Entry) -> None:
        if entry.stage is Stage.FILING:
            self._state.strike(entry)
        else:
            self._state.write(entry._replace(stage=Stage.FILED))

    def _refuse(self, entry: Entry, error: RefusedError) -> None:
        log.warning("%s", error.for_command)
        self.refused.add(entry.folder)


def _route(entry: Entry) -> tuple[str, str]:
    return (entry.folder, INBOX) if entry.stage is Stage.UNDOING else (INBOX, entry.folder)
