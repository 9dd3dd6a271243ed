"""Decoding a whole lossy or damaged file with FFmpeg, a few frames at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer
from jaxtyping import Float32

from callbox.audio.errors import AudioError
from callbox.audio.io.decoder_handle import DecoderHandle
from callbox.audio.io.frame_headers import iter_aac_frames, skip_ogg_headers
from callbox.audio.io.gaps import FrameCountGapDetector, Gap, TimestampGapDetector, describe_gaps
from callbox.audio.io.info import CUT_SHORT, DAMAGED, MAX_DECODED_BYTES, UNFINISHED, AudioInfo, check_limits

# An allowlist, because playlists and some other formats make FFmpeg open further files or URLs.
_FORMATS = {
    "wav": "WAV", "w64": "W64", "flac": "FLAC", "aiff": "AIFF", "caf": "CAF", "wv": "WavPack",
    "mp3": "MP3", "ogg": "OGG", "mov": "M4A", "aac": "AAC", "asf": "WMA",
}  # fmt: skip
_OPTIONS = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "none"}
# By default PyAV 18, the last for Python 3.11, raises on a tag that is not UTF-8. PyAV 19 has no such option.
_METADATA_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# Lossy codecs' timestamps and lengths are off by a frame or two, and a phone's follow its clock.
_TIMESTAMP_TOLERANCE_S = 0.2
# FFmpeg silently skips an Ogg page that fails its checksum, and a page may be short.
_OGG_TOLERANCE_FRAMES = 1100
# No codec has a lower bit rate, so a gap that implies one comes from a damaged timestamp.
_MIN_BYTES_PER_S = 500
_FLUSH_FRAMES = 2**16
_NOT_AUDIO = (
    "This is not an audio file that Callbox can read (WAV, FLAC, AIFF, MP3, OGG, Opus or M4A), or it is damaged."
)


def decode_audio(original: BinaryIO, copy: BinaryIO) -> AudioInfo:
    """Write all decodable audio of `original` to `copy` as interleaved float32, and return its `AudioInfo`."""
    info, gaps = _run_decode_pass(original, copy, [])
    if gaps:
        # A gap's length may be known only at the end of the file, so filling it takes a second pass.
        copy.seek(0)
        copy.truncate()
        info, _ = _run_decode_pass(original, copy, gaps)
    return info


def _run_decode_pass(original: BinaryIO, copy: BinaryIO, known_gaps: Sequence[Gap]) -> tuple[AudioInfo, list[Gap]]:
    handle = DecoderHandle(original)
    try:
        with handle, av.open(handle, "r", container_options=_OPTIONS, **_METADATA_OPTIONS) as container:
            info, gaps = _DecodePass(original, container, known_gaps).write_samples(copy)
    except av.FFmpegError as error:
        raise AudioError(_NOT_AUDIO, code="not-audio") from error
    remaining_s = 60 + handle.size / _MIN_BYTES_PER_S
    for gap in gaps:
        if gap.length_s > remaining_s:
            gap.length_s, gap.is_exact = 0, False
        remaining_s -= gap.length_s
    return info, gaps


class _DecodePass:
    """One pass through a file, which detects its gaps and fills `known_gaps` with silence."""

    def __init__(self, original: BinaryIO, container: InputContainer, known_gaps: Sequence[Gap]) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise AudioError(_NOT_AUDIO, code="not-audio")
        self._original, self._container, self._stream = original, container, container.streams.audio[0]
        self._format = _FORMATS[container.format.name.split(",")[0]]
        self._codec = self._stream.codec_context.codec.canonical_name
        if self._codec in ("flac", "wavpack"):
            # Otherwise a frame that fails its checksum is decoded as noise.
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self._sample_rate = self._channels = self._frames = 0
        self._gap_detector = self._create_gap_detector()
        self._known_gaps = {gap.frame_index: gap for gap in known_gaps}
        self._filled_gaps: dict[float, Gap] = {}

    def _create_gap_detector(self) -> FrameCountGapDetector | TimestampGapDetector:
        if self._format in ("MP3", "AAC") or (self._format == "WAV" and self._codec in ("mp2", "mp3")):
            return FrameCountGapDetector(is_bare=self._format != "WAV")
        tick_s = float(self._stream.time_base or 0)
        tolerances_s = {"FLAC": 0, "OGG": _OGG_TOLERANCE_FRAMES / (self._stream.codec_context.sample_rate or 1)}
        return TimestampGapDetector(
            tick_s=tick_s,
            tolerance_s=tolerances_s.get(self._format, _TIMESTAMP_TOLERANCE_S),
            start_s=0 if self._format == "FLAC" else max(self._stream.start_time or 0, 0) * tick_s,
            first_byte=self._find_ogg_audio_start() if self._format == "OGG" else None,
        )

    def _find_ogg_audio_start(self) -> int:
        # FFmpeg is reading the same file.
        position = self._original.tell()
        start = skip_ogg_headers(self._original)
        self._original.seek(position)
        return start

    def write_samples(self, copy: BinaryIO) -> tuple[AudioInfo, list[Gap]]:
        for block in self._iter_blocks():
            self._frames += len(block)
            check_limits(sample_rate=self._sample_rate, channels=self._channels, frames=self._frames)
            if self._frames * self._channels * 4 > MAX_DECODED_BYTES:
                raise AudioError(
                    f"The file decodes to more than {MAX_DECODED_BYTES // 2**30} GiB. Split it into shorter files.",
                    code="recording-too-long",
                )
            copy.write(np.ascontiguousarray(block).data)
        if self._frames == 0:
            raise AudioError("The file has a header but no sound that can be decoded.", code="no-audio")
        stated_s = float((self._stream.duration or 0) * (self._stream.time_base or 0))
        missing_frames = round(stated_s * self._sample_rate) - self._frames
        # Vorbis and AAC decode to whole frames, while their containers state the length to the sample.
        exact = self._format in ("OGG", "M4A") and self._codec in ("vorbis", "aac")
        # So does an MP3 with a length header, once a gap has kept FFmpeg from finding its last frame.
        exact |= bool(self._format == "MP3" and self._stream.start_time and self._filled_gaps and missing_frames < 0)
        if exact and stated_s > 0 and abs(missing_frames) < _TIMESTAMP_TOLERANCE_S * self._sample_rate:
            self._frames += missing_frames
        gaps = self._gap_detector.find_gaps(self._original)
        repairs = (
            describe_gaps(self._filled_gaps) if self._filled_gaps else None,
            self._describe_end_repair(missing_frames),
        )
        repair = " ".join(filter(None, repairs)) or None
        return AudioInfo(self._sample_rate, self._channels, self._frames, self._format, False, repair), gaps

    def _iter_blocks(self) -> Iterator[Float32[np.ndarray, "frames channels"]]:
        """Join the codec's small frames into large ones, all with the first one's sample rate and channels."""
        layout = None
        for joined_frame in self._iter_joined_frames():
            if layout is None:
                layout, self._sample_rate, self._channels = (
                    joined_frame.layout,
                    joined_frame.sample_rate,
                    joined_frame.layout.nb_channels,
                )
                check_limits(sample_rate=self._sample_rate, channels=self._channels, frames=0)
            # The output format of lossy codecs. Creating a resampler for it would cost as much as the decoding.
            kind = (joined_frame.format.name, joined_frame.sample_rate, joined_frame.layout.nb_channels)
            if kind == ("fltp", self._sample_rate, self._channels) and self._channels <= 2:
                yield joined_frame.to_ndarray().astype(np.float32, copy=False).T
                continue
            resampler = av.AudioResampler("flt", layout, self._sample_rate)
            for block in resampler.resample(joined_frame) + resampler.resample(None):
                yield block.to_ndarray().astype(np.float32, copy=False).reshape(-1, self._channels)

    def _iter_joined_frames(self) -> Iterator[av.AudioFrame]:
        fifo, kind = av.AudioFifo(), None
        for frame in self._iter_gap_filled_frames():
            frame_kind = (frame.sample_rate, frame.layout.nb_channels, frame.format.name)
            if frame_kind != kind or fifo.samples >= _FLUSH_FRAMES:
                if joined_frame := fifo.read():
                    yield joined_frame
                fifo, kind = av.AudioFifo(), frame_kind
            frame.pts = None
            fifo.write(frame)
        if joined_frame := fifo.read():
            yield joined_frame

    def _iter_gap_filled_frames(self) -> Iterator[av.AudioFrame]:
        """Insert silence where frames were lost, so that later audio keeps its timestamps."""
        elapsed_s = 0.0
        for index, frame in enumerate(self._iter_decoded_frames()):
            if gap := self._known_gaps.get(index):
                self._filled_gaps[elapsed_s] = gap
                elapsed_s += gap.length_s
                yield from _generate_silence(frame, round(gap.length_s * frame.sample_rate))
            elapsed_s += frame.samples / frame.sample_rate
            yield frame

    def _iter_decoded_frames(self) -> Iterator[av.AudioFrame]:
        decoder = self._stream.codec_context
        try:
            for position, packet in self._iter_packets():
                if packet.size and not self._gap_detector.accept_packet(packet):
                    continue
                try:
                    frames = decoder.decode(packet)
                except av.FFmpegError:
                    self._gap_detector.record_failure()
                else:
                    self._gap_detector.record_frames(position, packet.size, frames)
                    yield from frames
        except av.FFmpegError:
            self._gap_detector.record_failure()

    def _iter_packets(self) -> Iterator[tuple[int, "av.Packet[av.AudioStream]"]]:
        """Yield each packet with its byte offset, which in raw AAC FFmpeg loses at the first damage."""
        if self._format == "AAC":
            return (
                (position, cast("av.Packet[av.AudioStream]", av.Packet(frame)))
                for position, frame in iter_aac_frames(self._original)
            )
        return ((packet.pos or 0, packet) for packet in self._container.demux(self._stream))

    def _describe_end_repair(self, missing_frames: int) -> str | None:
        if self._gap_detector.ends_damaged:
            return DAMAGED
        if self._format == "FLAC" and missing_frames:
            return CUT_SHORT if missing_frames > 0 else UNFINISHED
        return CUT_SHORT if self._gap_detector.cut_short else None


def _generate_silence(template: av.AudioFrame, frames: int) -> Iterator[av.AudioFrame]:
    for first in range(0, frames, _FLUSH_FRAMES):
        samples = np.zeros((1, min(_FLUSH_FRAMES, frames - first) * template.layout.nb_channels), np.float32)
        silence = av.AudioFrame.from_ndarray(samples, "flt", template.layout)
        silence.sample_rate = template.sample_rate
        yield silence
