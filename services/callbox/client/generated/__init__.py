# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
from callbox.client.generated.accounts import AccountsRoutes
from callbox.client.generated.annotations import AnnotationsRoutes
from callbox.client.generated.assignments_and_progress import AssignmentsAndProgressRoutes
from callbox.client.generated.bin import BinRoutes
from callbox.client.generated.detections import DetectionsRoutes
from callbox.client.generated.folders import FoldersRoutes
from callbox.client.generated.frozen_versions import FrozenVersionsRoutes
from callbox.client.generated.guide import GuideRoutes
from callbox.client.generated.history import HistoryRoutes
from callbox.client.generated.import_and_export import ImportAndExportRoutes
from callbox.client.generated.jobs import JobsRoutes
from callbox.client.generated.labels import LabelsRoutes
from callbox.client.generated.learning import LearningRoutes
from callbox.client.generated.maps import MapsRoutes
from callbox.client.generated.people import PeopleRoutes
from callbox.client.generated.pictures_and_sound import PicturesAndSoundRoutes
from callbox.client.generated.projects import ProjectsRoutes
from callbox.client.generated.proposals import ProposalsRoutes
from callbox.client.generated.queue import QueueRoutes
from callbox.client.generated.recordings import RecordingsRoutes
from callbox.client.generated.reports import ReportsRoutes
from callbox.client.generated.search import SearchRoutes
from callbox.client.generated.second_opinions import SecondOpinionsRoutes
from callbox.client.generated.sites_and_clocks import SitesAndClocksRoutes
from callbox.client.generated.speech import SpeechRoutes
from callbox.client.generated.uploads import UploadsRoutes


class Api(
    AccountsRoutes,
    AnnotationsRoutes,
    AssignmentsAndProgressRoutes,
    BinRoutes,
    DetectionsRoutes,
    FoldersRoutes,
    FrozenVersionsRoutes,
    GuideRoutes,
    HistoryRoutes,
    ImportAndExportRoutes,
    JobsRoutes,
    LabelsRoutes,
    LearningRoutes,
    MapsRoutes,
    PeopleRoutes,
    PicturesAndSoundRoutes,
    ProjectsRoutes,
    ProposalsRoutes,
    QueueRoutes,
    RecordingsRoutes,
    ReportsRoutes,
    SearchRoutes,
    SecondOpinionsRoutes,
    SitesAndClocksRoutes,
    SpeechRoutes,
    UploadsRoutes,
):
    """A method for each REST route."""
