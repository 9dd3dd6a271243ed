"""The job that precomputes a long recording's spectrogram overview."""

from callbox.audio.errors import AudioError
from callbox.audio.spectrogram.levels import ChannelLevels
from callbox.audio.spectrogram.spectra import DEFAULT_FFT_SIZE
from callbox.features.media.service import Media, get_spectrogram_key
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import open_recording
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import JobContext, JobError


def compute_overview(context: JobContext, *, recording_id: int) -> None:
    """Fill the overview cache. If the web process shares no disk with this worker, it computes its own."""
    with context.backend.read() as session:
        if (recording := session.get(Recording, recording_id)) is None:
            return
        channel = session.get_one(Project, recording.project_id).channel
    try:
        media = Media(
            open_recording(context.backend, recording),
            get_spectrogram_key(recording),
            channel,
            context.backend.settings,
        )
        levels = ChannelLevels(media.audio, media.resolve_channel(None), DEFAULT_FFT_SIZE, media.overview_cache)
        for index in range(levels.overview_chunk_count):
            levels.get_overview_chunk(index)
            context.report_progress(index / levels.overview_chunk_count)
    except AudioError as error:
        raise JobError(str(error)) from error
