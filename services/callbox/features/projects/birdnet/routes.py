from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency
from callbox.api.pagination import Page
from callbox.api.schemas import JobOut, Name, ResponseModel
from callbox.features.projects.birdnet import service

router = APIRouter(tags=["Jobs"])


class SpeciesOut(ResponseModel):
    scientific: str
    common: str


@router.post("/birdnet", operation_id="prepare_birdnet", status_code=202)
def prepare_birdnet(backend: BackendDependency) -> JobOut:
    """Download and prepare BirdNET, unless that is done or under way. Recordings that failed for want of it go on."""
    with backend.write() as session:
        return JobOut.model_validate(service.ensure_install_job(session))


@router.get("/species", operation_id="find_species")
def find_species(backend: BackendDependency, q: Name) -> Page[SpeciesOut]:
    """Search BirdNET's scientific and common names. Empty until BirdNET has been prepared."""
    with backend.read() as session:
        return Page(items=[SpeciesOut.model_validate(species) for species in service.find_species(session, text=q)])
