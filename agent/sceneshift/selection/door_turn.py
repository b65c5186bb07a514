"""Finds the quarter turn in which the door detector is surest of a camera's people.

It sees them any way up, but a queue that stands on its head scores half as much as an upright one.
"""

from sceneshift.values import Floats

_SIGHTED_SCORE, _SURE_SCORE = 0.3, 0.4  # only what lies above the second counts as merit
# A turn's lead is its merit less the running turn's, summed over the frames on which both ran.
_HANDICAP = 0.09  # on each frame, so that a trial soon ends under a camera that looks straight down
_LOSING_LEAD, _WINNING_LEAD = -0.15, 1.3
# Each trial in a row that the running turn wins raises the lead that another needs, and doubles the pause of a second.
_LEAD_FOR_A_WIN, _MOST_WINS = 0.3, 8
_TRIAL_SHARE = 0.25  # of the time, at most


class DoorTurn:
    """One visitor may suit a wrong turn, so trials are repeated, ever more rarely while they agree."""

    def __init__(self, turns: int = 0) -> None:
        self.turns = turns
        self._leads: dict[int, float] = {}  # of the turns that are still in the trial
        self._wins, self._paused_until = 0, 0.0

    def wanted(self, time: float, running: Floats) -> int | None:
        """A turn to try on a frame whose moving boxes have these scores in the running turn."""
        if time < self._paused_until or running.max(initial=0) < _SIGHTED_SCORE:
            return None
        self._leads = self._leads or {turns: 0.0 for turns in range(4) if turns != self.turns}
        return max(self._leads, key=self._leads.__getitem__)

    def add_trial(self, time: float, turns: int, tried: Floats, running: Floats, seconds: float) -> None:
        """The `wanted` turn has found moving boxes with the scores `tried`, in so many `seconds`."""
        self._leads[turns] += _merit_of(tried) - _merit_of(running) - _HANDICAP
        self._paused_until = time + seconds / _TRIAL_SHARE
        if self._leads[turns] >= _WINNING_LEAD + _LEAD_FOR_A_WIN * self._wins:
            self.turns, self._leads, self._wins = turns, {}, 0
        elif self._leads[turns] <= _LOSING_LEAD:
            del self._leads[turns]
            if not self._leads:
                self._paused_until, self._wins = time + 2**self._wins, min(self._wins + 1, _MOST_WINS)


def _merit_of(scores: Floats) -> float:
    return float((scores - _SURE_SCORE).clip(0).sum())
