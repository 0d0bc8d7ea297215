"""Which client each label belongs to, so that undo and redo never touch another's."""

from collections.abc import Collection, Iterable, Sequence

from engine.config.settings import PERSON
from engine.errors import InputError
from engine.feedback.journal import Journal
from engine.feedback.labels import Label


class Owners:
    """A label belongs to the client that last gave, removed or restored it. Not thread-safe."""

    def __init__(self) -> None:
        self._owners: dict[int, str] = {}  # label id to client, the most recently claimed last
        self._teachers: set[str] = set()  # the consoles and Labellers among the clients
        self._names: dict[str, str] = {}  # of the trainer at each client

    def join(self, client: str, name: str) -> None:
        """Register a client as a teacher."""
        self._teachers.add(client)
        self._names[client] = name

    def given_at(self, client: str, labels: Iterable[Label]) -> list[Label]:
        """Those that bear the name of this client's trainer, or no one's."""
        return [label for label in labels if label.by in (self._names.get(client), PERSON)]

    def leave(self, client: str) -> None:
        self._teachers.discard(client)

    def attached(self, connected: Collection[str]) -> set[str]:
        """The teachers that have neither left nor lost their connection."""
        return self._teachers.intersection(connected)

    def claim(self, client: str, label_id: int) -> None:
        self._owners.pop(label_id, None)
        self._owners[label_id] = client

    def left_behind(self, client: str, journal: Journal, connected: Collection[str]) -> list[int]:
        """The ids of this trainer's labels, removed ones too, whose owner is no longer attached."""
        attached = self.attached(connected)
        return [
            label.id
            for label in self.given_at(
                client, (*journal.in_force(), *journal.removed(), *journal.aside())
            )
            if self._owners.get(label.id) not in attached
        ]

    def to_undo(self, client: str, journal: Journal) -> Label:
        return self._newest(client, self.given_at(client, journal.in_force()), "undo")

    def to_redo(self, client: str, journal: Journal) -> Label:
        return self._newest(client, journal.removed(), "bring back")

    def _newest(self, client: str, labels: Sequence[Label], action: str) -> Label:
        by_id = {label.id: label for label in labels}
        for label_id, owner in reversed(self._owners.items()):
            if owner == client and label_id in by_id:
                return by_id[label_id]
        raise InputError(f"There is no label of yours to {action}.")
