"""The rules of reading that are newer than stores of format 1.

A message's identity is a hash of its text, and a store keeps no text. So a message that such a store holds is found
again only by reading it as it was read then. Any rule that changes a field of the identity must ask `Mends.apply`.
"""


class Mends:
    def __init__(self, *, enabled: bool = True) -> None:
        self._enabled = enabled
        self.were_needed = False

    def apply(self) -> bool:
        """Whether to use a newer rule. Ask once it is known that the rule bears on the message."""
        self.were_needed = True
        return self._enabled
