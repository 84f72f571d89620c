"""One run over a mailbox: see what the person has filed, learn from it, and file what is new."""

import contextlib
import datetime
import hashlib
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, locked
from textnb.files.mail.folders import INBOX
from textnb.mail.sorting.held_out import Bar
from textnb.mail.sorting.judge import JUNK, Judge
from textnb.mail.sorting.lessons import lessons_now
from textnb.mail.sorting.mailbox import DisconnectedError, Mailbox, RefusedError
from textnb.mail.sorting.moving import Mover
from textnb.mail.sorting.roles import Role
from textnb.mail.sorting.state import Entry, Mark, Stage, State, opened
from textnb.mail.sorting.survey import Survey
from textnb.mail.store import default_folder

log = logging.getLogger(__name__)

_KEPT_AFTER = datetime.timedelta(days=7)  # for mail that was read and is still in the inbox
_WAIT_SECONDS = 15  # between looks at the inbox, for a server that sends no word of new mail
_RUN_SECONDS = 600  # between runs, when no mail comes
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300  # before connecting again


class Move(NamedTuple):
    """A message that was moved, or would be."""

    folder: str  # where to
    confidence: float | None  # None for a move that undoes another
    subject: str


class FolderReport(NamedTuple):
    name: str
    role: str  # "inbox", "junk", "filing" or "left alone"
    lessons: int  # its messages that teach
    in_use: bool  # whether mail is filed there
    held_out: int  # the held-out messages that would have been filed there
    precision: float | None  # the share of those that belong there


class Sorting(NamedTuple):
    """What one run of a `Sorter` did, or would do.

    Attributes
    ----------
    moves : for each message that is moved, its new `folder`, the `confidence` and its `subject`
    left : how many messages were judged and stay in the inbox
    learnt : how many messages were learnt, corrected or forgotten
    folders : for each folder, its `name`, `role` and `lessons`, whether it is `in_use`, and its `held_out` moves and
        their `precision`
    refused : the folders that the mailbox would not move mail to or from
    """

    moves: list[Move]
    left: int  # messages that were judged, and stay in the inbox
    learnt: int  # messages that were learnt, corrected or forgotten
    folders: list[FolderReport]
    refused: list[str]  # folders that the mailbox would not move mail to or from


OnMove = Callable[[Move], object] | None


class Sorter:
    """Learns from the folders of a mailbox, and files new mail from its inbox when it is sure.

    Parameters
    ----------
    mailbox : a `Maildir` or an `ImapMailbox`
    store : the folder under which it keeps what it has learnt and done; by default that of `textnb mail`
    precision : how likely a folder must be for a message, and the share of its held-out mail that must be right
    skip : the names of more folders to leave alone, with those inside them
    """

    def __init__(
        self, mailbox: Mailbox, store: StrPath | None = None, *, precision: float = 0.95, skip: Iterable[str] = ()
    ) -> None:
        if not isinstance(precision, int | float) or not 0.5 <= precision < 1:
            raise TextnbError(f"precision is {precision!r}; give a share from 0.5 and below 1, such as 0.98")
        self.mailbox, self.precision = mailbox, float(precision)
        self.skip = {skip} if isinstance(skip, str) else set(skip)
        name = hashlib.sha256(mailbox.address.encode(errors="surrogateescape")).hexdigest()[:32]
        self.folder = (default_folder() if store is None else Path(store)) / "sorting" / name
        self._judge = Judge(self.folder)
        self._inbox_keys: set[str] = set()  # that the last run saw

    def sort(self, *, apply: bool = False, on_move: OnMove = None) -> Sorting:
        """Learn, and judge the new mail.

        Parameters
        ----------
        apply : move the messages; otherwise the mailbox is only read
        on_move : called with each `Move` as it is made
        """
        with contextlib.closing(self.mailbox):
            return self._sort(apply, on_move, set())

    def watch(self, *, apply: bool = False, on_move: OnMove = None) -> Iterator[Sorting]:
        """Sort at once, whenever mail comes, and every ten minutes. It reconnects if the connection drops.

        Parameters
        ----------
        apply, on_move : as for `sort`

        Returns
        -------
        An endless iterator of each round's `Sorting`. Nothing happens until you iterate over it.
        """
        shown: set[bytes] = set()
        pause = None  # a mailbox that has never answered is more likely mistyped than away
        with contextlib.closing(self.mailbox):
            while True:
                try:
                    self.mailbox.folders()
                    pause = pause or _FIRST_PAUSE_SECONDS
                    yield self._sort(apply, on_move, set() if apply else shown)
                    pause = _FIRST_PAUSE_SECONDS
                    self._wait_for_mail()
                except (DisconnectedError, RefusedError) as error:
                    if pause is None:
                        raise
                    log.warning("%s; trying again in %d s", error.for_command, pause)
                    self.mailbox.close()
                    time.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def undo(self, *, on_move: OnMove = None) -> Sorting:
        """Bring back what the last run moved, except what has been moved since. Each call goes back one more run.

        Parameters
        ----------
        on_move : as for `sort`
        """
        with contextlib.closing(self.mailbox), self._surveyed(self._roles()) as (state, survey):
            mover, moves = Mover(self.mailbox, state, survey), []
            mover.recover(apply=True)
            journal, undone = state.journal(), state.fact("undone") or []
            last_run = max({entry.run for entry in journal} - set(undone), default=0)
            entries = [entry for entry in journal if entry.run == last_run and entry.stage is Stage.FILED]
            readable = set(survey.fetch(entry.identity for entry in entries))
            for entry in entries:
                keys = survey.keys(entry.identity, entry.folder) if entry.identity in readable else []
                if keys and mover.move(entry._replace(stage=Stage.UNDOING), keys[-1]):
                    moves.append(_told(Move(INBOX, None, survey.mail(entry.identity).fields["subject"]), on_move))
            refused = mover.refused | (survey.unread & {entry.folder for entry in entries})
            if last_run and not refused:
                state.set_fact("undone", [*undone, last_run])
            state.commit()
            return Sorting(moves, 0, 0, [], sorted(refused))

    def _sort(self, apply: bool, on_move: OnMove, shown: set[bytes]) -> Sorting:
        """Messages in `shown` are passed over, and those that are judged are added to it."""
        roles = self._roles()
        with self._surveyed(roles) as (state, survey):
            self._inbox_keys = survey.listed[INBOX]
            mover = Mover(self.mailbox, state, survey)
            mover.recover(apply=apply)
            labels = state.labels(folder for folder, role in survey.roles.items() if role is not Role.JUNK)
            labels |= {folder: JUNK for folder, role in survey.roles.items() if role is Role.JUNK}
            kept = self._in_inbox(survey, read_before=datetime.date.today() - _KEPT_AFTER)
            lessons = lessons_now(survey, state, labels, kept)
            learnt = self._judge.keep_up(survey, state, lessons, labels.values())
            bars = self._bars(state, survey, labels)
            targets = {labels[folder]: (folder, bar.confidence) for folder, bar in bars.items()}

            waiting = self._waiting(state, survey, lessons, shown, apply)
            run = 1 + max((entry.run for entry in state.journal()), default=0)
            moves, left = [], []
            for identity, choice in zip(waiting, self._judge.choices(survey, waiting), strict=True):
                label, confidence = choice or ("", 0.0)
                folder, least = targets.get(label, (INBOX, None))
                if least is None or confidence < least:
                    left.append(identity)
                    continue
                for key in list(survey.keys(identity, INBOX)):
                    if not apply or mover.move(Entry(None, run, identity, folder, Stage.FILING), key):
                        moves.append(_told(Move(folder, confidence, survey.mail(identity).fields["subject"]), on_move))
            shown.update(waiting)
            if apply:
                state.mark(Mark.LEFT, left)
            state.commit()
            reports = _reports(roles, survey, lessons, labels, bars)
            return Sorting(moves, len(left), learnt, reports, sorted(mover.refused))

    def _roles(self) -> dict[str, Role]:
        roles = self.mailbox.folders()
        for name in self.skip:
            if not (found := [folder for folder in roles if folder != INBOX and f"{folder}/".startswith(f"{name}/")]):
                raise TextnbError(f"there is no folder {name!r} to skip; give its name as a run prints it")
            roles |= dict.fromkeys(found, Role.LEFT_ALONE)
        return roles

    @contextlib.contextmanager
    def _surveyed(self, roles: Mapping[str, Role]) -> Iterator[tuple[State, Survey]]:
        """Runs on one mailbox take turns."""
        for folder in reversed([self.folder, *self.folder.parents]):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
        (lock := self.folder / "lock").touch(mode=0o600)
        roles = {folder: role for folder, role in roles.items() if role is not Role.LEFT_ALONE}
        with (
            locked(lock),
            opened(self.folder / "state.sqlite") as state,
            tempfile.TemporaryFile(dir=self.folder) as spool,
        ):
            yield state, Survey(self.mailbox, state, roles, spool)

    def _in_inbox(
        self, survey: Survey, *, flagged: bool = False, read_before: datetime.date | None = None
    ) -> set[bytes]:
        keys = self.mailbox.keys(INBOX, flagged=flagged, read_before=read_before)
        return {identity for key, identity in survey.places[INBOX].items() if key in keys}

    def _bars(self, state: State, survey: Survey, labels: Mapping[str, str]) -> dict[str, Bar]:
        """For each filing folder, and the chief junk folder."""
        guesses = state.fact("guesses")
        filing = [folder for folder, role in survey.roles.items() if role is Role.FILING]
        bars = {folder: Bar.of(guesses.get(labels[folder], []), self.precision) for folder in filing}
        if junk := next((folder for folder, role in survey.roles.items() if role is Role.JUNK), None):
            bars[junk] = Bar.of_junk(guesses.get(JUNK, []), self.precision)
        return bars

    def _waiting(
        self, state: State, survey: Survey, lessons: Mapping[bytes, str | None], shown: set[bytes], apply: bool
    ) -> list[bytes]:
        """The inbox's mail that nobody has made a choice for. Under another precision, all of it is judged again."""
        settled = shown | state.marked(Mark.PLACED) | self._in_inbox(survey, flagged=True)
        settled |= {entry.identity for entry in state.journal()}
        if state.fact("precision") == self.precision:
            settled |= state.marked(Mark.LEFT)
        elif apply:
            state.clear(Mark.LEFT)
            state.set_fact("precision", self.precision)
        identities = dict.fromkeys(survey.places[INBOX].values())
        return survey.fetch(identity for identity in identities if identity not in settled and not lessons[identity])

    def _wait_for_mail(self) -> None:
        deadline = time.monotonic() + _RUN_SECONDS
        while time.monotonic() < deadline and self.mailbox.keys(INBOX) <= self._inbox_keys:
            self.mailbox.wait(_WAIT_SECONDS)


def _told(move: Move, on_move: OnMove) -> Move:
    if on_move:
        on_move(move)
    return move


def _reports(
    roles: Mapping[str, Role],
    survey: Survey,
    lessons: Mapping[bytes, str | None],
    labels: Mapping[str, str],
    bars: Mapping[str, Bar],
) -> list[FolderReport]:
    sizes = Counter(
        folder for identity, label in lessons.items() for folder in survey.where[identity] if labels[folder] == label
    )
    reports = []
    for folder, role in sorted(roles.items(), key=lambda pair: (list(Role).index(pair[1]), pair[0])):
        bar = bars.get(folder, Bar(None, 0, 0))
        precision = bar.right / bar.moves if bar.moves else None
        reports.append(
            FolderReport(folder, role.value, sizes[folder], bar.confidence is not None, bar.moves, precision)
        )
    return reports
