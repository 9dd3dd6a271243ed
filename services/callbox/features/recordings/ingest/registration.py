"""The steps that uploads and scans share: probing a file, finding its duplicate, and building its row."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from callbox.audio.errors import AudioError
from callbox.audio.io.discovery import SKIP_MESSAGES, get_unsupported_reason
from callbox.audio.io.fingerprint import compute_fingerprint, compute_sha256
from callbox.audio.io.info import AudioInfo
from callbox.audio.io.reader import probe_headers
from callbox.audio.metadata.fields import RecorderMetadata
from callbox.audio.metadata.reader import read_metadata
from callbox.features.recordings.archive import Archive, UnreachableError
from callbox.features.recordings.sites.matching import SiteMatcher
from callbox.features.recordings.start_times import compute_time_columns
from callbox.features.recordings.tables import Recording


@dataclass(frozen=True)
class ProbedFile:
    name: str
    size: int = 0
    fingerprint: str = ""
    # None if the file must be decoded by a worker, or if `error_message` is set.
    info: AudioInfo | None = None
    error_message: str | None = None
    metadata: RecorderMetadata = field(default_factory=RecorderMetadata)


def probe_file(file: BinaryIO, *, name: str) -> ProbedFile:
    """Read the audio properties, metadata and fingerprint of `file` from its first and last bytes."""
    info = error_message = None
    try:
        info = probe_headers(file)
    except AudioError as error:
        error_message = str(error)
    if info is None and (reason := get_unsupported_reason(name)):
        error_message = SKIP_MESSAGES[reason]
    metadata = read_metadata(lambda: cast(BinaryIO, nullcontext(file)), name=name)
    return ProbedFile(name, file.seek(0, 2), compute_fingerprint(file), info, error_message, metadata)


def find_duplicate(candidates: Iterable[Recording], archive: Archive, *, sha256: Callable[[], str]) -> Recording | None:
    """Return the one of `candidates` whose hash is `sha256()`, or None. Sets `sha256` on candidates that lack it."""
    unreachable = None
    for candidate in candidates:
        if candidate.sha256 is None:
            try:
                with archive.open_recording(candidate) as file:
                    candidate.sha256 = compute_sha256(file)
            except UnreachableError:
                # The file disappeared before it was hashed, so only its fingerprint can be compared.
                unreachable = unreachable or candidate
                continue
        if candidate.sha256 == sha256():
            return candidate
    return unreachable


def build_recording(probed: ProbedFile, sites: SiteMatcher, *, project_id: int, added_by_id: int | None) -> Recording:
    metadata = probed.metadata
    site = sites.match_site(probed.name, metadata.device)
    clock = metadata.clock or metadata.unset_clock
    recording = Recording(
        project_id=project_id,
        added_by_id=added_by_id,
        size=probed.size,
        fingerprint=probed.fingerprint,
        status="failed" if probed.error_message else "processing",
        problem=probed.error_message,
        site_id=site.id if site else None,
        latitude=metadata.latitude,
        longitude=metadata.longitude,
        device=metadata.device,
        clock=clock,
        clock_offset_s=metadata.utc_offset_s,
        time_source=metadata.time_source,
        **compute_time_columns(clock, metadata.utc_offset_s, 0, site.zone if site else None),
    )
    recording.rename(probed.name)
    if probed.info:
        set_audio_info(recording, probed.info)
    return recording


def set_audio_info(recording: Recording, info: AudioInfo) -> None:
    recording.duration_s, recording.frames = info.duration_s, info.frames
    recording.sample_rate, recording.channels = info.sample_rate, info.channels
    recording.format, recording.direct, recording.repair = info.format, info.direct, info.repair
