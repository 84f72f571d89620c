"""A person who works on a Maildir's files directly, whether or not a server has it open."""

import itertools
import os
import random
import re
import time
from collections import Counter

from imapclient import imap_utf7

TOPICS = {
    "Work": "budget meeting deadline report client invoice quarter agenda review slides contract forecast",
    "Travel": "flight hotel booking airport luggage passport ticket departure cabin itinerary visa gate",
    "家人": "妈妈 爸爸 晚饭 周末 回家 孩子 生日 照片 奶奶 过年 饺子 姐姐",
    "Junk": "winner prize casino pills lottery cheap bonus million urgent jackpot discount claim",
    "INBOX": "guitar concert chorus rehearsal melody drums stage encore lyrics tempo piano violin",
    "Garden": "tulip compost shovel seedling hedge orchard mulch pruning trellis bulbs weeds lawn",
}
COMMON = "the and with about please thanks today soon here there again very some more when what note from".split()  # noqa: SIM905
MONTH = 30 * 86400


class Person:
    def __init__(self, root, hand_over=lambda path: None):
        self.root, self._hand_over = root, hand_over
        self._numbers = itertools.count(1)
        self.make("INBOX")

    def path(self, folder):
        if folder == "INBOX":
            return self.root
        return self.root / f".{imap_utf7.encode(folder).decode().replace('/', '.')}"

    def make(self, folder):
        for part in "", "cur", "new", "tmp":
            (self.path(folder) / part).mkdir(parents=True, exist_ok=True)
            self._hand_over(self.path(folder) / part)

    def add(self, topic, count=1, *, folder="INBOX", flags="", age=0, subject=None):
        """Gives the numbers of the new messages."""
        self.make(folder)
        numbers = list(itertools.islice(self._numbers, count))
        for number in numbers:
            chance = random.Random(number)
            words = chance.choices(TOPICS[topic].split(), k=12) + chance.choices(COMMON, k=12)
            chance.shuffle(words)
            headers = f"From: {chance.choice(COMMON)}@example.test\nMessage-ID: <{number}@example.test>\n"
            headers += f"Subject: {subject or ' '.join(words[:3])}\nContent-Type: text/plain; charset=utf-8\n"
            self.put(f"{headers}\n{' '.join(words)}\n".encode(), folder, flags, age)
        return numbers

    def put(self, content, folder, flags="", age=0):
        draft = self.path(folder) / "tmp" / f"{time.time_ns()}.test"
        draft.write_bytes(content)
        os.utime(draft, (time.time() - age,) * 2)
        self._hand_over(draft)
        draft.rename(self.path(folder) / (f"cur/{draft.name}:2,{flags}" if flags else f"new/{draft.name}"))

    def settle_in(self, count=40, junk="Junk"):
        for topic in "Work", "Travel", "家人", "Junk", "INBOX":
            self.add(topic, count, folder=junk if topic == "Junk" else topic, flags="S", age=MONTH)

    def move(self, number, folder):
        (file,) = (file for own, _, flags, file in self.messages() if own == number and "T" not in flags)
        self.make(folder)
        self.put(file.read_bytes(), folder, "S")
        file.unlink()

    def messages(self):
        """The number, folder, flags and file of each."""
        for file in [*self.root.glob("cur/*"), *self.root.glob("new/*"), *self.root.glob(".*/[cn][ue][rw]/*")]:
            home = file.parent.parent
            folder = "INBOX" if home == self.root else imap_utf7.decode(home.name[1:].encode()).replace(".", "/")
            yield int(re.search(rb"<(\d+)@", file.read_bytes())[1]), folder, file.name.partition(":2,")[2], file

    def census(self):
        return Counter((number, folder, flags) for number, folder, flags, _ in self.messages())

    def folders_of(self, numbers):
        """With an entry for each copy that is not marked deleted."""
        found = [(number, folder) for number, folder, flags, _ in self.messages() if "T" not in flags]
        return [folder for number, folder in sorted(found) if number in numbers]
