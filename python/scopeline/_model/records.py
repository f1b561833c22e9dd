"""The types of the records that csrc/bindings/results makes. What was not measured is None."""

from typing import Any, Protocol


class Statistics(Protocol):
    min_ns: int | None
    max_ns: int | None
    mean_ns: float | None
    std_ns: float | None
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None


class FoldedRow(Statistics, Protocol):
    name: str | None  # of a module's row by name
    path: int  # for a fold, the one that it hangs from
    hidden: int  # how many rows a fold stands for
    calls: int
    open: int
    total_ns: int
    self_ns: int
    percent: float
    bars: tuple[int, int, list[int]] | None  # first bucket, buckets in a bar, calls in each
    caveat: str | None


class Entry(Protocol):
    """What one thread measured at one path. A pair may have several, which add up."""

    thread: int
    path: int
    category: str
    calls: int
    total_ns: int
    self_ns: int
    outside_steps_ns: int
    quick_ns: int  # the 10th percentile of its calls
    gpu_calls: int
    gpu_ns: int
    gpu_outside_steps_ns: int  # also 0 where that is not known
    figures: list[tuple[str, str, float]]  # group, name, value


class Thread(Protocol):
    title: str
    name: str
    process: str
    run: int
    rank: int | None
    device: str
    is_stepping: bool  # it ended its process's latest recorded step
    is_timed: bool  # or else it has samples alone


class Lane(Protocol):
    title: str
    kind: str


class Counter(Protocol):
    title: str
    name: str
    samples: bytes  # an array of events.SAMPLE


class IdleTime(Protocol):
    """Gaps in a device's work that have one cause and place."""

    cause: str
    place: list[str]  # the scopes that the host was in, outermost first
    time_ns: int
    gaps: int
    longest_ns: int
    start_ns: int  # of the longest


class Launcher(Protocol):
    kernel: int  # a path
    path: int
    calls: float
    total_ns: float


class Device(Protocol):
    rank: int | None
    number: int
    busy_ns: int
    idle_ns: int
    communication_ns: int | None  # None if no collective was recognised
    exposed_communication_ns: int | None
    summed_ns: int
    kind: str
    name: str
    percent: float
    causes: list[IdleTime]
    longest_gaps: list[IdleTime]


class Pass(Protocol):
    calls: int
    total_ns: int
    self_ns: int
    figures: list[tuple[str, str, float]]  # of its work and its tensors


class Layer(Protocol):
    kind: str  # "layer", "class", or "rest" for time in no module
    name: str
    class_: str | None
    modules: int | None
    timed_on: str
    forward: Pass | None
    backward: Pass | None
    recompute: Pass | None
    percent: float
    scope: str | None


class CallTimes(Protocol):
    calls: int
    total_ns: int
    min_ns: int | None
    max_ns: int | None
    mean_ns: float | None


class CallIdentity(Protocol):
    path: str
    type: str
    id: str
    inputs: str
    arguments: str | None
    outputs: str | None


class Array(Protocol):
    device: str  # empty if it is not known
    dims: list[int]


class Shape(CallTimes, CallIdentity, Protocol):
    arrays: list[Array]
    settings: dict[str, str]
    gpu: CallTimes | None
    percent: float


class OperatorCall(CallIdentity, Protocol):
    thread: int
    start_ns: int
    duration_ns: int


class Output(Protocol):
    key: str
    path: str
    output: int
    name: str | None
    calls: int
    real_memory_size: int
    reserved_memory_size: int
    max_real_memory_size: int
    max_reserved_memory_size: int
    latest_real_memory_size: int | None
    bytes_per_sample_hint: int


class Memory(Protocol):
    key: str
    outputs: list[Output | None]


class ProcessIdentity(Protocol):
    title: str
    host: str
    pid: int
    rank: int | None


class Process(ProcessIdentity, Protocol):
    family: str
    is_child: bool
    incomplete: bool
    length_ns: int
    interval_ns: int
    unix_start_ns: int
    end_ns: int  # on the profile's clock
    idle_ns: int  # since its main thread last ended a step or a call
    has_last_word: bool  # though incomplete, it was written as the process ended
    boot: str
    pid_space: str


class OpenScope(ProcessIdentity, Protocol):
    thread_name: str
    path: str
    open: int
    open_ns: int  # the mean age of the open calls, of which tasks can have several
    innermost: bool
    process: int
    is_main: bool  # of the thread that steps, or else the process's first
    is_named_as_wait: bool


class StepLoop(Protocol):
    function: str
    file: str
    first_line: int
    last_line: int


class GroupProgress(Protocol):
    name: str
    ranks: list[int]  # empty for all
    entered: int
    awaited: int  # 0 for none
    latest: list[str]  # the operations up to number `entered`


class Standing(Protocol):
    process: int
    last_step: int | None
    has_automatic_steps: bool
    since_step_ns: int
    stack: str
    stack_age_ns: int
    loops: list[StepLoop]
    groups: list[GroupProgress]


class StepRange(Protocol):
    kind: str
    rank: int | None
    first_step: int
    last_step: int
    waiting_ns: int | None  # in collectives


class Period(StepRange, Protocol):
    """Steps in a row."""

    steps: int
    total_ns: int
    mean_ns: float
    samples_per_second: float | None
    resident_bytes: int | None  # the least at the end of a step that was probed


class SlowStep(StepRange, Protocol):
    start_ns: int
    total_ns: int


class StepSample(Protocol):
    """Steps that every rank has kept. The first three are arrays of int64."""

    numbers: bytes
    durations: bytes
    waits: bytes
    itemised: dict[int, list[int]]  # each wait of a few


class StepSeries(Statistics, Protocol):
    kind: str
    rank: int | None
    first_step: int | None
    last_step: int | None
    steps: int
    skipped: int
    total_ns: int
    samples: int | None
    samples_per_second: float | None
    tokens: int | None
    tokens_per_second: float | None
    warm_up_steps: int
    start_up_ns: int | None  # until the first recorded step, if that was found automatically
    workers: int | None  # of the training DataLoader
    drift_percent: float | None
    waiting_ns: int | None
    sample: StepSample
    periods: list[Period]
    slowest: list[SlowStep]


class ScopeRow(Protocol):
    kind: str
    path: str
    device: str


class ScopeInSteps(ScopeRow, Protocol):
    total_ns: int
    mean_ns: float  # for each step
    gpu_mean_ns: float | None
    percent: float


class WaitingScope(Protocol):
    path: int
    is_automatic: bool
    calls: int
    finished_ns: int
    max_ns: int
    first_end_ns: int
    squared_deviations: float


class Rank(Protocol):
    kind: str
    rank: int
    host: str | None
    steps: int | None
    wall_ns: int
    tracked_ns: int
    incomplete: bool
    waiting_ns: int | None  # within steps, if it has any
    clock_uncertainty_ns: int | None
    waits: list[WaitingScope]


class ScopeInRanks(ScopeRow, Protocol):
    ranks: int
    min_ns: int
    median_ns: float
    max_ns: int
    min_rank: int
    max_rank: int
    totals: bytes  # pairs of int64, a rank and its total


class SlowCall(Protocol):
    start_ns: int | None
    duration_ns: int
    rank: int | None
    is_partial: bool  # its tree covers only its end
    data: Any  # that tree, as a ProfileData
    tags: list[tuple[str, str, bool]]  # name, value, and whether that is JSON


class TensorGroup(Protocol):
    kind: str
    path: str
    line: str
    bytes: int
    is_rest: bool  # all the smaller groups of its kind
    history: list[int]


class TensorLevel(Protocol):
    bytes: int
    step: int | None
    path: str
    line: str
    groups: list[TensorGroup]  # largest first


class DeviceTensors(Protocol):
    device: str
    peak: TensorLevel | None  # None if tensors were followed only to find a leak
    latest: TensorLevel | None
    failure: TensorLevel | None
    refused_bytes: int
    failures: int
    history_steps: list[int]
    growing: list[TensorGroup]
    curve_ns: list[int]
    curve_bytes: list[int]
    curve_paths: list[str]


class Resources(Protocol):
    process: int
    rank: int | None
    figures: list[tuple[str, str, float]]
    tensors: list[DeviceTensors]
