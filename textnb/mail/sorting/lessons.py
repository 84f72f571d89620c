"""Which folder each message teaches. Only the person's own filing counts."""

from collections.abc import Collection, Mapping

from textnb.files.mail.folders import INBOX
from textnb.mail.sorting.state import Mark, Stage, State
from textnb.mail.sorting.survey import Survey


def lessons_now(
    survey: Survey, state: State, labels: Mapping[str, str], kept: Collection[bytes]
) -> dict[bytes, str | None]:
    """The label that each message in the mailbox should teach, if any. `kept` ones were read and left in the inbox."""
    ours, moved_on = {}, set()
    for entry in state.journal():
        folders = survey.where[entry.identity]
        if entry.stage is Stage.FILED and folders and entry.folder not in folders:
            state.write(entry._replace(stage=Stage.OVER))
            moved_on.add(entry.identity)
        elif entry.stage is not Stage.OVER:
            ours[entry.identity] = entry.folder
    was_placed, learnt = state.marked(Mark.PLACED), state.lessons()
    placed = was_placed | moved_on

    lessons: dict[bytes, str | None] = {}
    for identity in (identity for contents in survey.places.values() for identity in contents.values()):
        folders = survey.where[identity]
        chosen = {labels[folder] for folder in folders if folder not in (INBOX, ours.get(identity))}
        if chosen:
            placed.add(identity)
        elif identity not in ours and (identity in placed or identity in kept or identity in learnt):
            chosen = {labels[INBOX]}
        if len(chosen) > 1:  # a message in several folders says nothing new
            chosen &= {learnt.get(identity)}
        lessons[identity] = chosen.pop() if chosen else None
    state.mark(Mark.PLACED, placed - was_placed)
    return lessons
