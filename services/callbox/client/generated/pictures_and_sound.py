# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import Literal, cast
from urllib.parse import quote

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class PicturesAndSoundRoutes(Transport):
    def get_spectrogram(
        self,
        recording_id: int,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        width: int | None = None,
        height: int | None = None,
        channel: int | None = None,
        low_hz: float | None = None,
        high_hz: float | None = None,
        fft_size: int | None = None,
        scale: Literal["linear", "log"] | None = None,
        colour_map: Literal["magma", "inferno", "viridis", "cividis", "grey"] | None = None,
        brightness: float | None = None,
        contrast: float | None = None,
        denoise: bool | None = None,
    ) -> bytes:
        """Draw a span and band as a JPEG of up to 4096 x 2160 pixels, without axes."""
        return self._bytes(
            "GET",
            f"/recordings/{recording_id}/spectrogram",
            query={
                "start_s": start_s,
                "end_s": end_s,
                "width": width,
                "height": height,
                "channel": channel,
                "low_hz": low_hz,
                "high_hz": high_hz,
                "fft_size": fft_size,
                "scale": scale,
                "colour_map": colour_map,
                "brightness": brightness,
                "contrast": contrast,
                "denoise": denoise,
            },
        )

    def get_tile(
        self,
        recording_id: int,
        level: int,
        index: int,
        *,
        channel: int | None = None,
        fft_size: int | None = None,
        denoise: bool | None = None,
        draft: bool | None = None,
        key: str | None = None,
    ) -> bytes:
        """Draw a grey tile of 512 columns, each 2^level frames wide, with a row for each FFT bin."""
        return self._bytes(
            "GET",
            f"/recordings/{recording_id}/tiles/{level}/{index}",
            query={"channel": channel, "fft_size": fft_size, "denoise": denoise, "draft": draft, "key": key},
        )

    def get_audio(
        self,
        recording_id: int,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        low_hz: float | None = None,
        high_hz: float | None = None,
        speed: float | None = None,
        channel: int | None = None,
        sample_rate: int | None = None,
    ) -> bytes:
        """Give up to ten minutes of sound as WAV, band-passed, at 0.05 to 4 times its speed and pitch."""
        return self._bytes(
            "GET",
            f"/recordings/{recording_id}/audio",
            query={
                "start_s": start_s,
                "end_s": end_s,
                "low_hz": low_hz,
                "high_hz": high_hz,
                "speed": speed,
                "channel": channel,
                "sample_rate": sample_rate,
            },
        )

    def measure_peaks(self, recording_id: int, *, regions: Sequence[schemas.RegionIn]) -> list[schemas.PeakOut]:
        """Give the frequency of the loudest point in each region; null where it is empty, silent or very long."""
        return cast(
            list[schemas.PeakOut],
            self._json("POST", f"/recordings/{recording_id}/peaks", body={"regions": regions})["items"],
        )

    def list_media_keys(self, project_id: int, *, ids: Sequence[int] | None = None) -> schemas.MediaKeysOut:
        """List the cache keys of recordings' spectrograms and audio. Discard cached media when its key changes."""
        return cast(schemas.MediaKeysOut, self._json("GET", f"/projects/{project_id}/media-keys", query={"ids": ids}))

    def get_colour_map(self, name: Literal["magma", "inferno", "viridis", "cividis", "grey"]) -> list[int]:
        """Give the red, green and blue of 256 colours in a row, from quiet to loud."""
        return cast(list[int], self._json("GET", f"/colour-maps/{quote(str(name), safe='')}"))
