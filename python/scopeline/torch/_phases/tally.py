"""Counts one step's samples and tokens, each once however many models and optimizers see it."""

from collections.abc import Sequence

from scopeline.torch._phases.batches import Feed, Input

_UNSURE = None, None, 0
_MOST_FEEDS = 64

Counts = tuple[int | None, int | None]  # samples, tokens


class Tally:
    def __init__(self) -> None:
        self.last_feed: Feed | None = None  # unless a model has been called since
        self.workers: int | None = None
        self._begin()

    def _begin(self) -> None:
        self._fetched: dict[Feed, int | None] = {}
        self._has_run_dry = False
        self._model = 0  # the first of the running pass, which sees the batch as it came
        self._input: Input | None = None
        self._passes: Counts | None = None  # since an optimizer last stepped
        self._earlier_passes: Counts | None = None
        self._updates: dict[int, int] = {}

    def add_batch(self, feed: Feed, samples: int | None) -> None:
        if len(self._fetched) < _MOST_FEEDS:
            self._fetched[feed] = _sum(self._fetched.get(feed, 0), samples)

    def note_end_of_batches(self) -> None:
        self._has_run_dry = True

    def wants_input_of(self, model: int) -> bool:
        return self._input is None or (model == self._model and self._input is not _UNSURE)

    def add_input(self, model: int, given: Input | None) -> None:
        if self._input is None:
            self._model, self._input = model, given
        elif given and given[2] != self._input[2]:
            self._input = _UNSURE  # more samples, or another view of the same

    def end_pass(self) -> None:
        if (given := self._input) is not None:
            (samples, tokens, _), before = given, self._passes
            if before:
                samples, tokens = _sum(before[0], samples), _sum(before[1], tokens)
            self._passes = samples, tokens
            self._input = None

    def end_update(self, optimizer: int) -> None:
        """Of an optimizer that does not end the step. The next one goes over the batch again."""
        self.end_pass()
        self._earlier_passes, self._passes = self._passes or self._earlier_passes, None
        if len(self._updates) < _MOST_FEEDS:
            self._updates[optimizer] = self._updates.get(optimizer, 0) + 1

    def take(self) -> Counts:
        self.end_pass()
        samples, tokens = self._passes or self._earlier_passes or (None, None)
        if self._updates and max(self._updates.values()) > 1:
            samples = tokens = None
        if self._fetched and (feeds := [one for one in self._fetched if not one.is_for_evaluation]):
            self.workers = feeds[0].workers
            samples = _agreed([self._fetched[feed] for feed in feeds], samples)
        elif self._has_run_dry:
            samples = 0  # its batch was fetched ahead, and counted then
        self._begin()
        return samples, tokens


def _sum(left: int | None, right: int | None) -> int | None:
    return None if left is None or right is None else left + right


def _agreed(by_loader: Sequence[int | None], by_model: int | None) -> int | None:
    """Loaders side by side may hold parts of one batch, or samples of their own."""
    if len(by_loader) == 1:
        return by_model if by_loader[0] is None else by_loader[0]
    total = sum(count or 0 for count in by_loader)
    is_one_batch = all(count == by_model for count in by_loader)
    return by_model if is_one_batch or by_model == total else None
