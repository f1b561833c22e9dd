"""Names the files of other profilers that are no Chrome traces, with the way to open each."""

import re

_TO_JSON = "`traceconv json FILE trace.json`, from Perfetto"
# What the first bytes match, and what to say.
_FORMATS = (
    (
        rb"NVIDIA Tegra Profiler Report",
        "an Nsight Systems report. Open it with `nsys-ui FILE`, or list its kernels with "
        "`nsys stats FILE`",
    ),
    (
        rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x1f\x8b\x08|.{257}ustar",
        "an archive, or compressed in another way than by one gzip. Unpack it first",
    ),
    (rb"NVR\0", "an Nsight Compute report. Open it with `ncu --import FILE`"),
    (
        rb"SQLite format 3\0.*rocpd_",
        "a database of rocprofiler's. Convert it with `rocpd convert -i FILE --output-format "
        f"pftrace`, and that with {_TO_JSON}",
    ),
    (
        rb"SQLite format 3\0.*(CUPTI_ACTIVITY_KIND|StringIds|TARGET_INFO|META_DATA_)",
        "an export from Nsight Systems. List its kernels with `nsys stats FILE`",
    ),
    (
        rb'\W*(rocprofiler-sdk-tool"|Kind","Agent_Id"|Domain","Function")',
        "rocprofiler's own output. Record with `rocprofv3 --output-format pftrace`, and convert "
        f"that with {_TO_JSON}",
    ),
    (
        rb'\W*\{.*(speedscope\.app/file-format|"shared":\s*\{\s*"frames"|"sampled",.*"samples")',
        "a speedscope profile. Open it with `speedscope FILE`",
    ),
    (
        rb"[{\xfb][)\xa9]\x03",  # marshal's dict, whose first key is a tuple of three
        "a profile from cProfile. Open it with `python -m pstats FILE`",
    ),
    (
        rb"\n.{0,24}/(host|device):",
        "an XPlane file from TensorFlow or JAX. Read the .trace.json.gz beside it, or open its "
        "folder with `xprof --logdir FOLDER`",
    ),
    (rb"\n.*[\0-\x08]", f"protobuf, such as a Perfetto trace. Convert it with {_TO_JSON}"),
)


def other_format_of(start: bytes) -> str | None:
    known = (text for pattern, text in _FORMATS if re.match(pattern, start, re.DOTALL))
    return next((f"it is {text}" for text in known), None)
