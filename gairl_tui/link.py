"""Measures the delay to the trainer's terminal, and limits the frames in flight to it.

Each frame is sent with a request for the cursor's position, which the terminal answers once it has
drawn the frame. A key pressed at that instant would arrive with the answer. Subtracting the round
trip from a key's time therefore gives the frame that the trainer was looking at.
"""

from collections import deque
from statistics import median

PROBE = "\x1b[6n"
QUEUE_SECONDS = 0.06  # A round trip this much over the quickest means that frames are queueing.
LOST_SECONDS = 5.0
MOST_IN_FLIGHT = 24


class Link:
    def __init__(self) -> None:
        self._sent: deque[float] = deque()
        self._trips: deque[float] = deque(maxlen=600)
        self._window = 3.0  # the congestion window: how many frames may be in flight
        self._slowed = 0.0

    @property
    def delay(self) -> float:
        """The present round trip, in seconds."""
        return median(list(self._trips)[-5:]) if self._trips else 0.0

    @property
    def awaiting_answers(self) -> bool:
        return bool(self._sent and self._trips)

    def silent_for(self, now: float) -> float:
        """How long the oldest frame has gone unanswered, by a terminal that does answer."""
        return now - self._sent[0] if self.awaiting_answers else 0.0

    def has_room(self, now: float) -> bool:
        """Whether a frame sent now would arrive without waiting behind others."""
        if not self._trips:  # This terminal may never answer.
            return True
        if self._sent and now - self._sent[0] > LOST_SECONDS:
            self._sent.clear()
        return len(self._sent) < int(self._window)

    def probe(self, now: float) -> str:
        """The request for the cursor's position, to be written with a frame."""
        if not self._trips and len(self._sent) >= int(self._window):
            return ""
        self._sent.append(now)
        return PROBE

    def answered(self, now: float) -> None:
        if not self._sent:
            return
        sent = self._sent.popleft()
        self._trips.append(now - sent)
        if now - sent < min(self._trips) + QUEUE_SECONDS:
            # Grow the window only while it is in use, or an idle one would let a burst through.
            self._window = min(MOST_IN_FLIGHT, len(self._sent) + 4, self._window + 1 / self._window)
        elif sent > self._slowed:  # Shrink at most once for each round trip.
            self._window, self._slowed = max(1.0, 0.7 * self._window), now
