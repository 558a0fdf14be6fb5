"""Taking edits from the tabs that show a source: each once, and in the order that it was made."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from sketchtrack.cli.web.wording import in_page_words

Outcome = dict[str, Any]
_OUTCOMES_KEPT = 200  # of one tab; it sends at most half as many at once


class Numbered(Protocol):
    serial: int


Sent = TypeVar("Sent", bound=Numbered)


class Tabs:
    """A tab sends an edit again if it has had no answer, and when it is closed."""

    def __init__(self) -> None:
        self._outcomes: dict[str, dict[int, Outcome]] = {}
        self._lock = threading.Lock()

    def take(self, tab: str, edits: Sequence[Sent], make: Callable[[Sent], Outcome]) -> list[Outcome]:
        """What came of each edit. One that is refused does not hold up the rest."""
        with self._lock:
            known = self._outcomes.setdefault(tab, {})
            for sent in edits:
                if sent.serial not in known:
                    try:
                        known[sent.serial] = make(sent)
                    except (ValueError, OSError) as fault:
                        known[sent.serial] = {"refusal": in_page_words(fault)}
            outcomes = [known[sent.serial] for sent in edits]
            self._outcomes[tab] = dict(list(known.items())[-_OUTCOMES_KEPT:])
            return outcomes
