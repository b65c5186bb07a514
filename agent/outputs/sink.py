"""What every destination of results has in common."""

from agent.outputs.counting.census import Counts
from agent.outputs.messages import Message
from agent.values import Result


class Sink:
    """Override what matters. Every call comes from the pipeline's thread, so none may block."""

    def frame(self, result: Result, message: Message) -> None:
        pass

    def counts(self, counts: Counts, stamp: float) -> None:
        """Called when any of them changes."""

    def status(self, message: Message) -> None:
        pass

    def event(self, message: Message) -> None:
        pass

    def close(self) -> None:
        pass
