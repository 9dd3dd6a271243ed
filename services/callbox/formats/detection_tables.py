"""Write detections as CSV or as a Raven table, from the server or from `callbox detect`."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from callbox.formats.delimited.numbers import format_number
from callbox.formats.delimited.writer import stream_csv
from callbox.formats.text import escape_formula, format_tsv_cell

CSV_HEADER = (
    *("recording", "site", "local_time", "channel", "start_s", "end_s", "label", "score", "best_start_s"),
    *("threshold", "probability", "people_said", "model"),
)
RAVEN_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Begin Path", "File Offset (s)", "Species", "Confidence", "People Said", "Model"),
)


class DetectedFile(NamedTuple):
    name: str
    duration_s: float
    sample_rate: int
    channel: int
    site: str = ""
    local_start: datetime | None = None


class DetectionRecord(NamedTuple):
    start_s: float
    end_s: float
    label: str
    score: float
    # Of the window with that score. It is the detection's time in `local_time`, as in reports and date filters.
    best_start_s: float
    # None where the label has no validated one.
    threshold: float | None = None
    probability: float | None = None
    people_said: str = ""


DetectionsByFile = Iterable[tuple[DetectedFile, list[DetectionRecord]]]


def write_csv(files: DetectionsByFile, *, model: str) -> Iterator[bytes]:
    def iter_rows() -> Iterator[tuple[object, ...]]:
        for file, records in files:
            source, local_start = (escape_formula(file.name), escape_formula(file.site)), file.local_start
            for record in records:
                clock = (
                    (local_start + timedelta(seconds=record.best_start_s)).isoformat(" ", "seconds")
                    if local_start
                    else ""
                )
                yield (
                    *(
                        *source,
                        clock,
                        file.channel + 1,
                        format_number(record.start_s),
                        format_number(record.end_s),
                        escape_formula(record.label),
                    ),
                    *map(format_number, (record.score, record.best_start_s, record.threshold, record.probability)),
                    *(record.people_said, model),
                )

    return stream_csv(CSV_HEADER, iter_rows())


def write_raven(files: DetectionsByFile, *, model: str) -> Iterator[bytes]:
    """Write one table. Times are cumulative over the files with detections, as when Raven opens them in order."""
    yield ("\t".join(RAVEN_HEADER) + "\r\n").encode()
    selections, elapsed_s = 0, 0.0
    for file, records in files:
        band = ("0", format_number(file.sample_rate / 2))
        names = (format_tsv_cell(file.name.rpartition("/")[2]), format_tsv_cell(file.name))
        rows = (
            (
                *(str(number), "Spectrogram 1", str(file.channel + 1)),
                *(
                    format_number(elapsed_s + record.start_s),
                    format_number(elapsed_s + record.end_s),
                    *band,
                    *names,
                    format_number(record.start_s),
                ),
                *(format_tsv_cell(record.label), format_number(record.score), record.people_said, model),
            )
            for number, record in enumerate(records, start=selections + 1)
        )
        if records:
            yield "".join("\t".join(row) + "\r\n" for row in rows).encode()
            selections, elapsed_s = selections + len(records), elapsed_s + file.duration_s
