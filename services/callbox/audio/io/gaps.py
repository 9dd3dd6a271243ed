"""Locate and measure the audio lost to damage, so that inserted silence can preserve later timestamps."""

from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import BinaryIO, NamedTuple

from av import AudioFrame, AudioStream, Packet

from callbox.audio.io.frame_headers import (
    HEADER_BYTES,
    can_be_first_frame,
    find_count_frame_end,
    parse_frame_count,
    parse_frame_size,
    read_at,
    read_granule_position,
    skip_id3_tags,
)

_TAGS = (b"TAG", b"ID3", b"APETAGEX", b"LYRICS")
_MAX_MP3_FRAME_BYTES = 1441
_READ_AHEAD_BYTES = 2**20
# The maximum ratio of seconds per byte in a quiet stretch to the file's average.
_MAX_QUIET_FACTOR = 4
_MAX_LISTED_GAPS = 3


@dataclass
class Gap:
    # The number of codec frames decoded before the gap.
    frame_index: int
    length_s: float
    is_exact: bool = True


class _Hole(NamedTuple):
    """A byte range without a valid frame, which follows `frame_index` decoded frames."""

    frame_index: int
    start: int
    end: int


class TimestampGapDetector:
    """Detects gaps in a container that has a timestamp for each frame."""

    def __init__(self, *, tick_s: float, tolerance_s: float, start_s: float, first_byte: int | None) -> None:
        self._tick_s, self._tolerance_s, self._expected_s = tick_s, tolerance_s, start_s
        self._first_byte = first_byte
        self._first_page_position: int | None = None
        self._bytes_skipped = self._bytes = 0
        self._decoded_s = 0.0
        self._gaps: list[Gap] = []
        self._first_gap_end_s = 0.0
        self._frame_count = 0
        self._since_gap_s = 0.0
        self.ends_damaged = self.cut_short = False

    def accept_packet(self, packet: "Packet[AudioStream]") -> bool:
        return True

    def record_failure(self) -> None:
        self.ends_damaged = True

    def record_frames(self, position: int, size: int, frames: list[AudioFrame]) -> None:
        if self._first_byte is not None:
            self._first_page_position = position
            if position > self._first_byte:
                # The stream's start was taken from the first page that survived.
                self._expected_s, self._bytes_skipped = 0, position - self._first_byte
        self._first_byte, self._bytes = None, self._bytes + size
        for frame in frames:
            length_s = frame.samples / frame.sample_rate
            # Only a codec's priming samples have a negative timestamp.
            if frame.pts is not None and (start_s := frame.pts * self._tick_s) > -1:
                self._record_jump(start_s - self._expected_s, sample_s=1 / frame.sample_rate)
                self._expected_s = start_s
            self._expected_s += length_s
            self._since_gap_s += length_s
            self._decoded_s += length_s
            self._frame_count += 1

    def _record_jump(self, jump_s: float, *, sample_s: float) -> None:
        if self.ends_damaged or jump_s > self._tolerance_s + sample_s / 2:
            if not self._gaps:
                self._first_gap_end_s = self._expected_s + jump_s
            self._gaps.append(Gap(self._frame_count, max(jump_s, 0)))
            self._since_gap_s, self.ends_damaged = 0, False
        elif jump_s < -self._tolerance_s - sample_s and self._gaps and self._since_gap_s < 1:
            # The previous timestamp was itself damaged.
            self._gaps[-1].length_s = max(self._gaps[-1].length_s + jump_s, 0)

    def _correct_first_page(self, original: BinaryIO) -> None:
        """Move a jump at the end of the first Ogg page to its start. FFmpeg 9 times that page from 0 in Vorbis."""
        if self._first_page_position is None or not self._gaps:
            return
        page_end_s = read_granule_position(original, self._first_page_position) * self._tick_s
        if abs(self._first_gap_end_s - page_end_s) < self._tick_s:
            if self._bytes_skipped:
                self._gaps[0].frame_index = 0
            else:
                # A captured stream starts late and has lost nothing.
                del self._gaps[0]

    def find_gaps(self, original: BinaryIO) -> list[Gap]:
        self._correct_first_page(original)
        if self._bytes_skipped and self._gaps and (first_gap := self._gaps[0]).frame_index == 0:
            estimated_s = self._bytes_skipped * self._decoded_s / self._bytes
            # The times of a captured stream do not begin at 0.
            if first_gap.length_s > _MAX_QUIET_FACTOR * estimated_s:
                first_gap.length_s, first_gap.is_exact = estimated_s, False
        return self._gaps


class FrameCountGapDetector:
    """Detects gaps in MP3 and raw AAC, which have no timestamps, from the bytes between valid frames."""

    def __init__(self, *, is_bare: bool) -> None:
        # Whether only tags should come before the first frame.
        self._is_bare = is_bare
        self._holes: list[_Hole] = []
        self._frame_count = self._packet_count = self._bytes = self._start = self._end = 0
        self._sizes: set[int] = set()
        self._frame_s = 0.0
        self.ends_damaged = self.cut_short = False

    def accept_packet(self, packet: "Packet[AudioStream]") -> bool:
        """Return False for damaged bytes, which FFmpeg prepends to the next frame and may decode as noise."""
        if not self._packet_count and find_count_frame_end(bytes(packet)) == packet.size:
            # FFmpeg 9 returns the length header as audio when padding precedes it.
            return False
        return parse_frame_size(bytes(memoryview(packet)[:HEADER_BYTES])) == packet.size

    def record_failure(self) -> None:
        """Do nothing: the offset of the next decoded frame reveals the hole."""

    def record_frames(self, position: int, size: int, frames: list[AudioFrame]) -> None:
        if size:
            if not self._packet_count:
                self._start = position
            elif position > self._end:
                self._holes.append(_Hole(self._frame_count, self._end, position))
            self._end = position + size
            self._packet_count, self._bytes = self._packet_count + 1, self._bytes + size
            self._sizes.add(size)
        for frame in frames:
            self._frame_s = max(self._frame_s, frame.samples / frame.sample_rate)
            self._frame_count += 1

    def find_gaps(self, original: BinaryIO) -> list[Gap]:
        tail = read_at(original, self._end, 64)
        self.ends_damaged = bool(tail.strip(b"\0")) and not tail.lstrip(b"\0").startswith(_TAGS)
        lost_start, is_ambiguous = self._find_lost_start(original)
        start = self._start if lost_start is None else lost_start
        first = max(start - _MAX_MP3_FRAME_BYTES, 0)
        missing_count = (parse_frame_count(read_at(original, first, start - first)) or 0) - self._packet_count
        # Files that were joined end to end have tags between them.
        holes = self._holes if lost_start is None else [_Hole(0, lost_start, self._start), *self._holes]
        holes = [hole for hole in holes if not read_at(original, hole.start, 8).startswith(_TAGS)]
        header_counts = [_count_intact_headers(original, start, end) for _, start, end in holes]
        sizes = [end - start for (_, start, end), count in zip(holes, header_counts, strict=True) if count is None]
        ends_whole = not tail or tail.startswith(_TAGS)
        estimates = iter(
            self._estimate_frame_counts(sizes, missing_count - sum(filter(None, header_counts)) if ends_whole else -1)
        )
        counts = [next(estimates) if count is None else (count, True) for count in header_counts]
        self.cut_short = missing_count > sum(count for count, _ in counts) + 1
        # The encoder delay is stored in the first frames, and is lost with them.
        gaps = [
            Gap(frame_index, count * self._frame_s, exact and frame_index > 0)
            for (frame_index, _, _), (count, exact) in zip(holes, counts, strict=True)
        ]
        return [Gap(0, 0, is_exact=False), *gaps] if is_ambiguous else gaps

    def _find_lost_start(self, original: BinaryIO) -> tuple[int | None, bool]:
        """Return the offset at which the audio should have begun, or None if no initial frames are lost.

        The second value is whether the leading bytes could be either a tag or audio.
        """
        if not self._is_bare or not self._packet_count:
            return None, False
        position = skip_id3_tags(original)
        leading_bytes = read_at(original, position, min(max(self._start - position, 0), _READ_AHEAD_BYTES))
        after_count = find_count_frame_end(leading_bytes)
        # A file that was cut from a stream begins with a part of a frame.
        if self._start - (audio_start := position + (after_count or 0)) < max(self._sizes):
            return None, False
        if after_count or not can_be_first_frame(read_at(original, self._start, 8)):
            return audio_start, False
        is_padding = position > 0 and not leading_bytes.strip(b"\0")
        return None, not (is_padding or leading_bytes.startswith(_TAGS))

    def _estimate_frame_counts(self, sizes: list[int], lost_count: int) -> list[tuple[int, bool]]:
        """Return the estimated frame count of each hole of `sizes` bytes, and whether that count is exact.

        `lost_count` is their total according to the file's header, or negative if it is unknown.
        """
        if not sizes:
            return []
        mean = self._bytes / self._packet_count
        is_constant_rate = max(self._sizes) - min(self._sizes) <= 1
        counts = [round(size / mean) for size in sizes]
        exact = [
            is_constant_rate and abs(size - n * mean) <= 2 + 2 * n / self._packet_count
            for size, n in zip(sizes, counts, strict=True)
        ]
        # Some encoders include the header frame in the count.
        if lost_count < 0 or (all(exact) and abs(lost_count - sum(counts)) <= 1):
            return list(zip(counts, exact, strict=True))
        edges = [round(lost_count * size / sum(sizes)) for size in accumulate(sizes, initial=0)]
        return [(last - first, len(sizes) == 1) for first, last in pairwise(edges)]


def describe_gaps(gaps: dict[float, Gap]) -> str:
    """Return the repair message for `gaps`, which are keyed by their start in seconds in the repaired audio."""
    times = [f"{start_s:,.1f} s" for start_s in islice(gaps, _MAX_LISTED_GAPS)]
    if len(gaps) > _MAX_LISTED_GAPS:
        times.append(f"{len(gaps) - _MAX_LISTED_GAPS:,} more places")
    time_list = " and ".join(filter(None, (", ".join(times[:-1]), times[-1])))
    lost_s = sum(gap.length_s for gap in gaps.values())
    message = f"The file is damaged at {time_list}. Silence stands in for {lost_s:,.2f} s of sound"
    first_estimate_s = next((start_s for start_s, gap in gaps.items() if not gap.is_exact), None)
    if first_estimate_s is None:
        return f"{message}, so later sound keeps its time."
    message += ". The file does not tell just how much was lost"
    return f"{message}, so times after {first_estimate_s:,.1f} s are estimates."


def _count_intact_headers(original: BinaryIO, position: int, end: int) -> int | None:
    """Return the number of frames from `position` to `end`, or None if any header there is damaged."""
    count = 0
    while position < end and (size := parse_frame_size(read_at(original, position, HEADER_BYTES))):
        position, count = position + size, count + 1
    return count if position == end else None
