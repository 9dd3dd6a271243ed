from sqlalchemy import delete, insert

from callbox.features.projects.birdnet.service import normalize_species_name
from callbox.features.projects.tables import KnownSpecies
from callbox.jobs.leases import JobContext, JobError
from callbox.jobs.queue import JobKind, Priority, schedule_job
from callbox.learning.embedders.birdnet.install import ensure_installed
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.embedders.birdnet.species import list_species

_RESUME_EMBEDDING = JobKind("recordings.resume_embedding", "embed", Priority.INTERACTIVE)


def install_birdnet(context: JobContext) -> None:
    settings = context.backend.settings
    try:
        ensure_installed(
            settings.models_dir,
            source=settings.birdnet_path,
            url=settings.birdnet_url,
            on_progress=lambda done, total: context.report_progress(done / max(total, 1)),
        )
    except ModelUnavailableError as error:
        raise JobError(str(error)) from error
    rows = [
        {"id": index, "scientific": species.scientific, "common": species.common}
        | {"key": normalize_species_name(f"{species.common} {species.scientific}")}
        for index, species in enumerate(list_species(settings.models_dir))
    ]
    with context.write() as session:
        session.execute(delete(KnownSpecies))
        session.execute(insert(KnownSpecies), rows)
        schedule_job(session, _RESUME_EMBEDDING, project_id=None)
