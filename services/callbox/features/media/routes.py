from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Channel, Hertz, Id, RequestModel, ResponseModel, Seconds
from callbox.audio.measurements import measure_peak_frequency
from callbox.audio.playback import render_audio
from callbox.audio.spectrogram.colour_maps import ColourMap, get_palette
from callbox.audio.spectrogram.rendering import FrequencyScale, SpectrogramView, render_spectrogram
from callbox.audio.spectrogram.spectra import DEFAULT_FFT_SIZE
from callbox.audio.spectrogram.tiles import Tile
from callbox.features.media import cache_keys
from callbox.features.media.service import open_media

router = APIRouter(tags=["Pictures and sound"])

_CACHE_HEADERS = {"Cache-Control": "private, max-age=86400, immutable"}
# `Vary` keeps a cached tile from the next account in the same browser, even at the same URL.
_PER_USER_CACHE_HEADERS = _CACHE_HEADERS | {"Vary": "Cookie, Authorization"}
End = Annotated[Seconds | None, Query(description="Default: the recording's end")]


class JpegResponse(Response):
    media_type = "image/jpeg"


class WavResponse(Response):
    media_type = "audio/wav"


class RegionIn(RequestModel):
    start_s: Seconds
    end_s: Seconds
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    channel: Channel | None = None


class RegionsIn(RequestModel):
    regions: list[RegionIn] = Field(max_length=50)


class PeakOut(ResponseModel):
    peak_hz: float | None


@router.get("/recordings/{recording_id}/spectrogram", operation_id="get_spectrogram", response_class=JpegResponse)
def get_spectrogram(
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    start_s: Seconds = 0,
    end_s: End = None,
    width: int = 1500,
    height: int = 512,
    channel: Channel | None = None,
    low_hz: Hertz = 0,
    high_hz: Hertz | None = None,
    fft_size: int = DEFAULT_FFT_SIZE,
    scale: FrequencyScale = "linear",
    colour_map: ColourMap = "magma",
    brightness: float = 0,
    contrast: float = 0,
    denoise: bool = False,
) -> Response:
    """Draw a span and band as a JPEG of up to 4096 x 2160 pixels, without axes."""
    with open_media(backend, actor=actor, recording_id=recording_id) as media:
        view = SpectrogramView(
            start_s=start_s,
            end_s=media.audio.info.duration_s if end_s is None else end_s,
            width=width,
            height=height,
            channel=media.resolve_channel(channel),
            low_hz=low_hz,
            high_hz=high_hz,
            fft_size=fft_size,
            scale=scale,
            colour_map=colour_map,
            brightness=brightness,
            contrast=contrast,
            denoise=denoise,
        )
        return JpegResponse(render_spectrogram(media.audio, view, get_or_compute=media.overview_cache))


@router.get("/recordings/{recording_id}/tiles/{level}/{index}", operation_id="get_tile", response_class=JpegResponse)
def get_tile(
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    level: int,
    index: int,
    channel: Channel | None = None,
    fft_size: int = DEFAULT_FFT_SIZE,
    denoise: bool = False,
    draft: bool = False,
    key: Annotated[str, Query(description="The current media key lets a browser cache the tile")] = "",
) -> Response:
    """Draw a grey tile of 512 columns, each 2^level frames wide, with a row for each FFT bin."""
    with open_media(backend, actor=actor, recording_id=recording_id) as media:
        tile = Tile(level, index, media.resolve_channel(channel), fft_size, denoise, draft)
        is_cacheable = key == media.browser_key and channel is not None
        return JpegResponse(media.get_tile(tile), headers=_PER_USER_CACHE_HEADERS if is_cacheable else None)


@router.get("/recordings/{recording_id}/audio", operation_id="get_audio", response_class=WavResponse)
def get_audio(
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    start_s: Seconds = 0,
    end_s: End = None,
    low_hz: Hertz | None = None,
    high_hz: Hertz | None = None,
    speed: float = 1,
    channel: Channel | None = None,
    sample_rate: Annotated[int | None, Query(description="Default: the recording's, where browsers play that")] = None,
) -> Response:
    """Give up to ten minutes of sound as WAV, band-passed, at 0.05 to 4 times its speed and pitch."""
    with open_media(backend, actor=actor, recording_id=recording_id) as media:
        wav = render_audio(
            media.audio,
            start_s=start_s,
            end_s=media.audio.info.duration_s if end_s is None else end_s,
            channel=media.resolve_channel(channel),
            low_hz=low_hz,
            high_hz=high_hz,
            speed=speed,
            sample_rate=sample_rate,
        )
        return WavResponse(wav)


@router.post("/recordings/{recording_id}/peaks", operation_id="measure_peaks")
def measure_peaks(backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: RegionsIn) -> Page[PeakOut]:
    """Give the frequency of the loudest point in each region; null where it is empty, silent or very long."""
    with open_media(backend, actor=actor, recording_id=recording_id) as media:
        regions: list[dict[str, Any]] = [
            region.model_dump() | {"channel": media.resolve_channel(region.channel)} for region in body.regions
        ]
        return Page(items=[PeakOut(peak_hz=measure_peak_frequency(media.audio, **region)) for region in regions])


@router.get("/projects/{project_id}/media-keys", operation_id="list_media_keys")
def list_media_keys(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    ids: Annotated[tuple[Id, ...], Query(max_length=200, description="Recording ids")] = (),
) -> cache_keys.MediaKeysOut:
    """List the cache keys of recordings' spectrograms and audio. Discard cached media when its key changes."""
    with backend.read() as session:
        return cache_keys.list_media_keys(session, actor=actor, project_id=project_id, recording_ids=ids)


@router.get("/colour-maps/{name}", operation_id="get_colour_map")
def get_colour_map(name: ColourMap, response: Response) -> list[int]:
    """Give the red, green and blue of 256 colours in a row, from quiet to loud."""
    response.headers.update(_CACHE_HEADERS)
    return list(get_palette(name))
