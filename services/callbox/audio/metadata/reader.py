from dataclasses import replace
from typing import BinaryIO

from callbox.audio.io.info import Opener
from callbox.audio.io.wav import read_chunks
from callbox.audio.metadata.clock import is_clock_unset
from callbox.audio.metadata.fields import RecorderMetadata
from callbox.audio.metadata.file_names import parse_name
from callbox.audio.metadata.headers import parse_audiomoth, parse_guano, parse_wamd

_MAX_CHUNK_BYTES = 2**16
_MAX_CHUNKS_PER_TYPE = 4
_TAG_BYTES = 2**14
_PARSERS = ((b"guan", parse_guano), (b"LIST", parse_audiomoth), (b"wamd", parse_wamd))


def read_metadata(opener: Opener, *, name: str) -> RecorderMetadata:
    """Return a recording's time, coordinates and device, or None for each. Headers take precedence over `name`."""
    with opener() as file:
        headers = _read_headers(file)
    # A header with a UTC offset takes precedence over one without.
    sources = [*sorted(headers, key=lambda source: source.utc_offset_s is None), parse_name(name)]
    timed_sources = [source for source in sources if source.clock]
    time_metadata = min(timed_sources, key=lambda source: is_clock_unset(source.clock), default=RecorderMetadata())
    location_metadata = next((source for source in sources if source.latitude is not None), RecorderMetadata())
    device = next((source.device for source in sources if source.device), None)
    # The name may give the offset that a header leaves out.
    offsets = (source.utc_offset_s for source in sources if time_metadata.clock and source.clock == time_metadata.clock)
    utc_offset_s = next((offset for offset in offsets if offset is not None), None)
    metadata = RecorderMetadata(
        time_metadata.clock,
        utc_offset_s,
        time_metadata.time_source,
        location_metadata.latitude,
        location_metadata.longitude,
        device,
    )
    return (
        replace(metadata, clock=None, unset_clock=time_metadata.clock)
        if is_clock_unset(time_metadata.clock)
        else metadata
    )


def _read_headers(file: BinaryIO) -> list[RecorderMetadata]:
    chunks = read_chunks(file)
    if chunks is None:
        file.seek(0)
        return [parse_audiomoth(file.read(_TAG_BYTES))]
    return [
        parse(chunk.read(file, _MAX_CHUNK_BYTES))
        for name, parse in _PARSERS
        for chunk in chunks.find_by_name(name)[:_MAX_CHUNKS_PER_TYPE]
    ]
