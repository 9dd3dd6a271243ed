# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, NotRequired, TypedDict


class AccountOut(TypedDict):
    id: int
    name: str
    is_admin: bool
    disabled: bool
    created_at: str


class Accuracy(TypedDict):
    precision: Share
    recall: Share


class Action(TypedDict):
    id: int
    """Of its batch"""
    author_id: int
    author: str
    kind: str
    summary: str
    size: int
    """About how many facts it added or changed"""
    undone: bool
    undoes_id: int | None
    created_at: str
    place: Place | None
    """Null for a bulk action"""


class Activity(TypedDict):
    basis: Literal["machine", "confirmed", "checked"]
    detector_id: int | None
    sites: list[SiteEffort]
    periods: list[str]
    """The first day of each, in the site's time"""
    period_days: int
    last_day: str | None
    hours_by_time: list[list[float]]
    """Hours recorded: periods by the 24 hours of the day"""
    undated_hours: float
    """Of recordings with no clock time. They count by site only"""
    not_analysed: int
    """Recordings that the detector has not been through. They are left out"""
    labels: list[LabelActivity]
    omissions: list[Omission]
    """The labels that the detector gives no count for, by reason"""


class AddedRecording(TypedDict):
    latitude: float | None
    """Shown to reviewers and owners only"""
    longitude: float | None
    id: int
    project_id: int
    name: str
    status: Literal["processing", "ready", "failed"]
    problem: str | None
    repair: str | None
    """What was wrong with the file, and what was done about it"""
    missing: bool
    """A registered file that is no longer where it was"""
    folder_id: int | None
    """Set for a file that is read in place"""
    size: int
    sha256: str | None
    """Null for an unreadable file, and for a registered one until it is embedded"""
    duration_s: float | None
    sample_rate: int | None
    channels: int | None
    started_at: str | None
    """Null while the time or its zone is unknown"""
    utc_offset_s: int | None
    local_start: str | None
    """The time at the site, without a zone"""
    time_source: Literal["audiomoth", "guano", "wamd", "name", "manual"] | None
    time_doubt: Literal["never-set", "no-zone", "gap", "overlap"] | None
    clock_correction_s: float
    site_id: int | None
    device: str | None
    duplicate: bool
    """The project had these bytes already, as this recording"""


class Agreement(TypedDict):
    clips: int
    """Answered blind by more than one person"""
    labels: list[LabelAgreement]
    people: list[PersonAgreement]
    """Only your own, unless you are a reviewer or an owner"""


class AliasOut(TypedDict):
    id: int
    name: str


class AnnotationOut(TypedDict):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    author: str
    batch_id: int
    """The batch that made it"""
    created_at: str
    deleted: bool
    version: int
    uuid: str
    channel: int
    low_hz: float | None
    high_hz: float | None
    label: str | None
    label_id: int | None
    sure: bool
    disputed: bool
    status: Literal["accepted", "contested", "overruled"]
    """A contested one waits for a decision. An overruled one counts nowhere"""
    extent: Literal["event", "clip"]
    origin: Literal["drawn", "queue", "lasso", "proposal", "grid", "import"]
    call_type: str
    note: str
    extra: dict[str, str] | None
    """Columns that an import kept. Only exports show positions in them"""


class AnsweredOut(TypedDict):
    batch_id: int
    """Undo this batch to take the answers back"""
    label_id: int


class AssignedOut(TypedDict):
    recordings: int


class AssignedRecording(TypedDict):
    id: int
    name: str
    site: str | None
    audible_s: float
    muted_s: float
    reviewed_s: float
    done: bool


class BinnedOut(TypedDict):
    id: int
    name: str
    project_id: int | None
    """Where these recordings were; null for a whole project"""
    recordings: int
    annotations: int
    deleted_by: str
    deleted_at: str


class BoxedOut(TypedDict):
    items: list[AnnotationOut]
    batch_id: int | None
    """Undo this batch to take all the boxes back"""
    skipped: int
    """Sounds that had such a box already, or that reach into muted speech"""


class CalibrationOut(TypedDict):
    intercept: float
    slope: float


class CaseOut(TypedDict):
    recording_id: int
    recording: str
    duration_s: float
    """Of the recording"""
    channel: int
    start_s: float
    end_s: float
    label: str
    reason: Literal["disagreement", "disputed", "unsure", "removed"]
    """`removed`: an annotation that a review had endorsed is gone"""
    opinions: list[OpinionOut]
    own_work: bool
    """You gave one of the opinions, so another reviewer has to decide"""
    seen_batch_id: int
    """Send it with the decision, which is then refused if another came first"""


class CellClips(TypedDict):
    items: list[ClipOut]
    next: str | None
    """Pass as `cursor` for the next page; null on the last"""
    total: int


class ChangesOut(TypedDict):
    batch_id: int
    """Pass as `after` next time"""
    annotations: list[AnnotationOut]
    """Those that were made, edited or deleted, or whose status may differ"""
    reviews: bool
    """Whether any review was"""
    speech: str
    """Differs from last time when what is muted has changed"""


class ClipAnswer(TypedDict):
    recording_id: int
    start_s: float
    end_s: float
    answer: Literal["yes", "no", "unsure"]
    seen_batch_id: NotRequired[int | None]
    """409 if you gave another answer here in a later batch. 0: you expect no answer"""


class ClipIn(TypedDict):
    recording_id: int
    start_s: float
    end_s: float


class ClipOut(TypedDict):
    recording_id: int
    recording: str
    sample_rate: int | None
    site: str | None
    local_time: str | None
    """The site's wall-clock time, where the recording has one"""
    start_s: float
    end_s: float
    score: float
    answer: Literal["yes", "no", "unsure"] | None
    """What people have said of the label here"""


class CorrectionOut(TypedDict):
    id: int
    shift_s: float
    assigned_start: str | None
    """The start time that a recording without one was given"""
    recording_ids: list[int]
    created_at: str
    undone_at: str | None


class CorrectionPreviewOut(TypedDict):
    digest: str
    """Pass as the selection's `expected_digest` to apply exactly this correction"""
    shift_s: float
    recording_count: int
    excluded_count: int
    """How many of the selected recordings would not move"""
    exclusion_reason: str
    examples: list[PreviewExampleOut]
    """The earliest and the latest of those that would move"""


class DecisionOut(TypedDict):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    author: str
    batch_id: int
    """The batch that made it"""
    created_at: str
    deleted: bool
    version: int
    label: str
    present: bool


class Detected(TypedDict):
    label: str
    start_s: float
    end_s: float
    score: float
    validated: bool
    """Whether its label has a threshold"""


class DetectionOut(TypedDict):
    id: int
    recording_id: int
    batch_id: int
    channel: int
    start_s: float
    end_s: float
    species: str
    common_name: str
    score: float
    label: str | None
    """The project's label for this species, if it has one"""


class DetectorOut(TypedDict):
    id: int
    name: str
    model_id: int | None
    """Null for imported results"""
    analysed: int
    """Recordings that it has been through"""
    waiting: int
    """Ready recordings that another run would add"""
    job: JobOut | None


class DirectoryGrantOut(TypedDict):
    id: int
    path: str
    project: GrantProjectOut
    source: Literal["administrator", "command_line", "upgrade"]
    """`upgrade` if the directory was registered before grants were required"""
    granted_by: str | None
    is_active: bool
    """False while the directory is outside CALLBOX_ALLOWED_FOLDERS"""
    recording_count: int


class DotIn(TypedDict):
    start_s: float
    band: NotRequired[int | None]


class DotOut(TypedDict):
    start_s: float
    end_s: float
    band: int | None
    """Null for a dot that stands for the whole second"""
    x: float
    y: float
    label: str | None
    """What people have marked here"""
    prediction: str | None
    """What the model takes it for"""
    score: float | None
    """The model's probability that any event sounds here"""


class EditIn(TypedDict):
    version: int
    start_s: NotRequired[float]
    end_s: NotRequired[float]
    low_hz: NotRequired[float | None]
    high_hz: NotRequired[float | None]
    label: NotRequired[str | None]
    label_id: NotRequired[int | None]
    channel: NotRequired[int]
    """From 0"""
    sure: NotRequired[bool]
    disputed: NotRequired[bool]
    call_type: NotRequired[str]
    note: NotRequired[str]
    deleted: NotRequired[bool]
    """False restores a deleted annotation"""
    id: int


class EditOut(TypedDict):
    saved: bool
    """False if the edit's version was stale"""
    annotation: AnnotationOut


class ExampleOut(TypedDict):
    id: int
    name: str


class Exclusions(TypedDict):
    unreviewed_recordings: int
    muted_windows: int
    short_windows: int
    unknown_windows: int
    unsampled_windows: int


class FileReport(TypedDict):
    name: str
    format: Literal["raven", "audacity", "birdnet", "csv", "aoef", "sonic-visualiser"] | None
    holds_detections: bool
    rows: int
    recordings: list[MatchedRecording]
    label_column: str | None
    label_choices: list[str]
    """The columns that `label_column` could name"""
    errors: int


class FolderListing(TypedDict):
    path: str | None
    parent: str | None
    folders: list[str]
    recordings: int
    """Those directly in this folder"""


class FolderOut(TypedDict):
    id: int
    path: str
    recordings: int
    failed_count: int
    """How many of `recordings` have failed, during a scan or after it"""
    skipped_file_count: int
    """How many entries the last scan left out"""
    scan: JobOut | None
    """The latest scan. Its `state` counts files found, added, failed, relinked, duplicates and missing"""


class GrantProjectOut(TypedDict):
    id: int
    name: str
    owners: list[str]
    is_deleted: bool


class GuideOut(TypedDict):
    instructions: str
    labels: list[LabelGuideOut]


class HearingOut(TypedDict):
    speed: float
    overlap: float
    channel: int
    highest_hz: float
    """The highest real frequency that the embedder hears"""
    notice: str | None
    """Set when most recordings hold sound that the embedder cannot hear"""
    suggested_speed: float | None


class ImportProblem(TypedDict):
    file: str
    line: int | None
    severity: Literal["error", "warning"]
    message: str


class ImportReport(TypedDict):
    dry_run: bool
    batch_id: int | None
    """Undo this batch to take the import back"""
    annotations: int
    """New ones"""
    detections: int
    reviews: int
    analysed: int
    """Recordings that now first count as gone through by a model"""
    duplicates: int
    """Rows that the project has already"""
    left_out: int
    recordings: int
    new_labels: list[str]
    label_matches: list[MatchedLabel]
    """How each label in the tables is read"""
    changed_matches: int
    """Matches that differ from those that the project remembers"""
    corrections: list[TableCorrection]
    """The earlier imports that `replace` replaces"""
    replaced: bool
    """Whether `corrections` are applied"""
    unanswered_corrections: int
    """Those of `errors` that setting `replace` settles"""
    files: list[FileReport]
    errors: int
    """Any error stops the whole import"""
    warnings: int
    problems: list[ImportProblem]
    """The first of them, errors before warnings"""


class InvitationOut(TypedDict):
    id: int
    role: Literal["viewer", "annotator", "reviewer", "owner"]
    places_left: int
    expires_at: str


class JobOut(TypedDict):
    id: int
    name: str
    project_id: int | None
    status: Literal["queued", "running", "done", "failed"]
    progress: float
    """From 0 to 1"""
    state: dict[str, Any]
    """What the job has to show so far"""
    problem: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class JobSummary(TypedDict):
    id: int
    name: str
    title: str
    project_id: int | None
    project: str | None
    """Its name, for members only"""
    recording: str | None
    """The name of the recording that it works on, for members only"""
    status: Literal["queued", "running", "done", "failed"]
    progress: float
    attempts: int
    problem: str | None
    """Why it failed, or the outage that it waits out"""
    created_at: str
    finished_at: str | None


class KnownRecording(TypedDict):
    latitude: float | None
    """Shown to reviewers and owners only"""
    longitude: float | None
    id: int
    project_id: int
    name: str
    status: Literal["processing", "ready", "failed"]
    problem: str | None
    repair: str | None
    """What was wrong with the file, and what was done about it"""
    missing: bool
    """A registered file that is no longer where it was"""
    folder_id: int | None
    """Set for a file that is read in place"""
    size: int
    sha256: str | None
    """Null for an unreadable file, and for a registered one until it is embedded"""
    duration_s: float | None
    sample_rate: int | None
    channels: int | None
    started_at: str | None
    """Null while the time or its zone is unknown"""
    utc_offset_s: int | None
    local_start: str | None
    """The time at the site, without a zone"""
    time_source: Literal["audiomoth", "guano", "wamd", "name", "manual"] | None
    time_doubt: Literal["never-set", "no-zone", "gap", "overlap"] | None
    clock_correction_s: float
    site_id: int | None
    device: str | None
    fingerprint: str


class LabelActivity(TypedDict):
    label: str
    min_score: float | None
    """The score from which detections count; null for confirmed sounds"""
    validated: bool
    """Whether that score is a validated threshold"""
    total: int
    by_site: list[int]
    by_time: list[list[int]]
    """Periods by the 24 hours of the day"""


class LabelAgreement(TypedDict):
    label: str
    both: int
    """Both people heard it"""
    one: int
    neither: int
    unsure: int
    """At least one was unsure. These count towards neither figure"""
    on_presence: float | None
    """The chance that the other heard it too, given that one did"""
    kappa: float | None
    """Fleiss', which suits pairs that are different people from clip to clip"""


class LabelGuideOut(TypedDict):
    id: int
    name: str
    note: str
    examples: list[PinnedOut]


class LabelLearning(TypedDict):
    present: int
    absent: int
    recordings: int
    all_clips: Accuracy
    random_clips: Accuracy
    curve: list[float]
    outlook: Literal["too_few", "rising", "level", "learnt"]
    has_prior: bool
    label: str
    colour: str


class LabelOut(TypedDict):
    id: int
    name: str
    colour: str
    shortcut: str | None


class LabelResult(TypedDict):
    name: str
    pool_positives: int
    test_positives: int
    ceiling: float | None
    has_prior: bool


class LabelSummary(TypedDict):
    label: str
    detections: int
    """With a score of 0.25 or more, or as imported"""
    threshold: ThresholdOut | None
    above_threshold: int | None
    invalid_threshold_reason: str | None
    """Why a threshold that was saved no longer applies"""


class LabelWithAliasesOut(TypedDict):
    id: int
    name: str
    colour: str
    shortcut: str | None
    aliases: list[AliasOut]
    """The labels that are merged into it"""


class Learning(TypedDict):
    current: bool
    """False if anything has changed since these figures were worked out"""
    job: JobOut | None
    """The latest job that works them out"""
    windows: int
    """Windows that are known for some label"""
    random_windows: int
    """Those of them that the queue drew at random"""
    recordings: int
    curve_windows: list[int]
    """How many windows each point of a label's curve learnt from"""
    labels: list[LabelLearning]


class LinkOut(TypedDict):
    link: str


class LossOut(TypedDict):
    reconstruction: float
    divergence: float
    labels: float


class MapOut(TypedDict):
    items: list[DotOut]
    next: str | None
    """Pass as `cursor` for the next page; null on the last"""
    model: Literal["pretrained", "finetuned"]
    """`pretrained` also when the fine-tuned map was asked for and there is none"""
    model_version_id: int
    band_edges_hz: list[float]


class MapRecordingOut(TypedDict):
    id: int
    name: str
    duration_s: float
    sample_rate: int
    local_start: str | None


class MapStatusOut(TypedDict):
    pretrained_id: int | None
    finetuned_id: int | None
    low_hz: float | None
    high_hz: float | None
    boxes: int
    """How many the fine-tuned model learned from"""
    loss: list[LossOut]
    """Of each epoch of the last fine-tuning"""
    job: JobOut | None
    """The training under way; `state.loss` grows with each epoch"""


class MatchedLabel(TypedDict):
    table_label: str
    """As the tables write it"""
    read_as: str
    label: str | None
    """The label that `read_as` names, after merges; null for a new one"""
    remembered: bool
    """An earlier import made this match"""


class MatchedRecording(TypedDict):
    id: int
    name: str


class MediaKeyOut(TypedDict):
    recording_id: int
    key: str
    """Changes with the caller's access level and with what is muted or withheld for them"""
    is_restricted: bool
    """Whether any of the recording is muted or withheld for the caller"""


class MediaKeysOut(TypedDict):
    items: list[MediaKeyOut]
    """Omits recordings that are not in the project"""
    project_key: str
    """Changes when the caller's muted spans change anywhere in the project"""


class MemberOut(TypedDict):
    user_id: int
    name: str
    role: Literal["viewer", "annotator", "reviewer", "owner"]


class ModelVersionOut(TypedDict):
    id: int
    created_at: str
    is_current: bool
    """Whether nothing has been labelled or added since"""


class MyWork(TypedDict):
    me: PersonProgress
    recordings: list[AssignedRecording]
    """Those that are not done come first"""


class NewInvitationOut(TypedDict):
    link: str
    id: int
    role: Literal["viewer", "annotator", "reviewer", "owner"]
    places_left: int
    expires_at: str


class NewTokenOut(TypedDict):
    id: int
    name: str
    created_at: str
    expires_at: str | None
    read_only: bool
    token: str


class Occupancy(TypedDict):
    label: str
    basis: Literal["machine", "confirmed", "checked"]
    occasions: list[str]
    """The first day of each, in the site's time"""
    occasion_days: int
    sites: list[SiteHistory]
    left_out_h: float
    """Hours of recordings without a site or a clock time"""


class OfferOut(TypedDict):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    reason: str
    """Why it was offered, as a short code"""
    explanation: str
    suggestions: list[Suggestion]
    state: Literal["held", "skipped", "answered"]
    batch_id: int | None
    """The batch of its answer"""
    present: list[str]
    """In your stored answer on this span, which the next one replaces"""
    unsure: list[str]
    version: int
    """Changes with your stored answer; 0 without one"""
    notice: str | None
    """Why the clip is no longer yours alone, after a renewal or an answer"""


class Omission(TypedDict):
    reason: str
    """What happened and what to do"""
    labels: list[str]


class OpinionOut(TypedDict):
    author: str
    opinion: Literal["present", "unsure", "absent", "seen"]


class PastImport(TypedDict):
    id: int
    """Its batch"""
    summary: str
    author: str
    created_at: str
    undone: bool


class PeakOut(TypedDict):
    peak_hz: float | None


class PersonAgreement(TypedDict):
    user_id: int
    name: str
    compared: int
    """Pairs of answers"""
    agreed: int
    """Those with no label that one was sure of and the other ruled out"""
    only_they_heard: int
    """Labels in those pairs"""
    only_other_heard: int
    upheld: int
    """Differences that a reviewer has decided in their favour"""
    overruled: int


class PersonProgress(TypedDict):
    user_id: int
    name: str
    role: Literal["viewer", "annotator", "reviewer", "owner"] | None
    """Null for someone who has left"""
    disabled: bool
    annotations: int
    answers: int
    reviewed_s: float
    last_active: str | None
    assigned: Tally
    clips_asked: int
    clips_answered: int


class PinnedOut(TypedDict):
    id: int
    recording_id: int
    channel: int
    start_s: float
    end_s: float
    low_hz: float | None
    high_hz: float | None
    caption: str


class Place(TypedDict):
    recording_id: int
    recording: str
    start_s: float
    end_s: float
    labels: list[str]
    """Those that it marked or decided on"""


class PlacedOut(TypedDict):
    recordings: int


class PrecisionOut(TypedDict):
    threshold: float
    detections: int
    """At or above the threshold, of those that could be drawn"""
    answered: int
    estimate: float | None
    low: float
    """Of the 95% interval"""
    high: float


class PreviewExampleOut(TypedDict):
    recording_id: int
    name: str
    local_start: str | None
    new_local_start: str | None


class ProgressOut(TypedDict):
    processing: int
    ready: int
    failed: int
    missing: int
    """Registered files that cannot be opened. They are in none of the other counts"""
    ready_s: float
    left_s: float | None


class ProjectDotIn(TypedDict):
    start_s: float
    band: NotRequired[int | None]
    recording_id: int


class ProjectMapOut(TypedDict):
    recording_id: list[int]
    start_s: list[int]
    band: list[int] | None
    pretrained: list[float]
    """x and y in turn"""
    finetuned: list[float]
    label: list[int]
    """An index into `labels`, or -1"""
    prediction: list[int]
    labels: list[str]
    recordings: list[MapRecordingOut]
    updating: bool
    """Recordings have come or gone, and a newer map is on its way"""
    band_edges_hz: list[float]


class ProjectOut(TypedDict):
    id: int
    name: str
    description: str
    embedder: Literal["birdnet", "spectral"]
    window_s: float
    hop_s: float
    speed: float
    channel: int
    revision: int
    instructions: str
    second_share: float
    mute_speech: bool
    share_unscreened: bool
    created_at: str


class ProposalOut(TypedDict):
    id: int
    recording_id: int
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str | None
    """Null for a sound that the model has no name for"""
    label_id: int | None
    score: float
    """From 0 to 1; an order, not a probability"""
    model_version_id: int | None


class Protocol(TypedDict):
    classifier: Literal["paper", "default"]
    budget: int
    batch: int
    seeds: int
    wrong_share: float
    boxes_only: bool


class QueuePlan(TypedDict):
    strategy: Literal["default", "random", "ratio-max", "clustering", "coreset"]
    focus: list[str]
    """The labels to choose clips for"""
    site_ids: list[int]
    """0 for recordings without a site"""
    since: str | None
    """The first day"""
    until: str | None
    """The last day"""
    from_time: str | None
    """May be later than `to_time`, to span midnight"""
    to_time: str | None


class RecordingDetections(TypedDict):
    detector_id: int | None
    detectors: dict[str, str]
    """Those that have been through the recording"""
    items: list[Detected]


class RecordingOut(TypedDict):
    latitude: float | None
    """Shown to reviewers and owners only"""
    longitude: float | None
    id: int
    project_id: int
    name: str
    status: Literal["processing", "ready", "failed"]
    problem: str | None
    repair: str | None
    """What was wrong with the file, and what was done about it"""
    missing: bool
    """A registered file that is no longer where it was"""
    folder_id: int | None
    """Set for a file that is read in place"""
    size: int
    sha256: str | None
    """Null for an unreadable file, and for a registered one until it is embedded"""
    duration_s: float | None
    sample_rate: int | None
    channels: int | None
    started_at: str | None
    """Null while the time or its zone is unknown"""
    utc_offset_s: int | None
    local_start: str | None
    """The time at the site, without a zone"""
    time_source: Literal["audiomoth", "guano", "wamd", "name", "manual"] | None
    time_doubt: Literal["never-set", "no-zone", "gap", "overlap"] | None
    clock_correction_s: float
    site_id: int | None
    device: str | None


class RegionIn(TypedDict):
    start_s: float
    end_s: float
    low_hz: NotRequired[float | None]
    high_hz: NotRequired[float | None]
    channel: NotRequired[int | None]


class RejectedOut(TypedDict):
    batch_id: int
    """Undo this batch to take the rejection back"""


class ReplayOut(TypedDict):
    id: int
    created_at: str
    job: JobOut | None
    result: Result | None
    """What `callbox simulate --json` prints; null until the job is done"""


class Result(TypedDict):
    ceiling: float
    strategies: dict[str, StrategyResult]
    ceiling_map: float
    protocol: Protocol
    pool_windows: int
    test_windows: int
    labels: list[LabelResult]
    exclusions: Exclusions | None


class Reverted(TypedDict):
    batch_id: int | None
    """Undo this batch to bring the work back; null after a dry run"""
    actions: int
    changed: int
    kept: int
    """Facts left as they are, because someone else has changed them since"""


class ReviewOut(TypedDict):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    author: str
    batch_id: int
    """The batch that made it"""
    created_at: str
    deleted: bool
    version: int
    uuid: str
    channel: int | None
    low_hz: float | None
    high_hz: float | None
    labels: list[str]
    label_ids: list[int]
    unchecked_label_ids: list[int]
    """The labels that existed when it was made, and that it left out"""
    blind: bool
    origin: Literal["drawn", "queue", "lasso", "proposal", "grid", "import"]


class Selection(TypedDict):
    recording_ids: NotRequired[Sequence[int] | None]
    site_id: NotRequired[int | None]
    """0 for recordings without a site"""
    folder: NotRequired[str | None]
    """The folders that the name starts with"""
    search: NotRequired[str | None]
    """Any part of the name"""
    device: NotRequired[str | None]
    since: NotRequired[date | str | None]
    """The first day, in the site's time"""
    until: NotRequired[date | str | None]
    """The last day, in the site's time"""
    status: NotRequired[Literal["processing", "ready", "failed"] | None]
    missing: NotRequired[bool | None]
    time_status: NotRequired[Literal["never-set", "no-zone", "gap", "overlap", "unknown"] | None]
    """A `time_doubt`, or `unknown` for no time at all"""
    expected_digest: NotRequired[str | None]
    """A preview's `digest`. The change gets 409 if the selection differs from it by now"""


class Share(TypedDict):
    hits: int
    total: int
    share: float | None
    interval: list[float] | None


class Shifted(TypedDict):
    b: float
    shift: float
    speedup: float | None


class SiteEffort(TypedDict):
    id: int
    """0 for the recordings without a site"""
    name: str
    hours: float


class SiteHistory(TypedDict):
    site_id: int
    site: str
    y: list[int | None]
    """1 heard, 0 not heard, null for no survey or no verdict"""
    effort_h: list[float]
    unchecked: list[int]
    """For the basis `checked`: detections that nobody has settled"""


class SiteImportOut(TypedDict):
    created: int
    updated: int
    recordings: int
    """How many recordings were given a site"""
    ignored_columns: list[str]
    ignored_lines: list[int]
    """Rows of totals or means"""


class SiteOut(TypedDict):
    latitude: float | None
    """Shown to reviewers and owners only"""
    longitude: float | None
    id: int
    name: str
    zone: str | None
    aliases: list[str]


class SiteProgress(TypedDict):
    recordings: int
    done: int
    """Recordings that are fully reviewed from end to end"""
    audible_s: float
    """Their length without the muted time"""
    muted_s: float
    reviewed_s: float
    """For all labels, over the whole band, on the project's channel"""
    site: str | None


class SkippedFileOut(TypedDict):
    id: int
    name: str
    reason: Literal["wildlife_acoustics", "soundtrap", "zero_crossing", "link", "special_file", "not_audio", "hidden"]
    message: str


class SpeciesOut(TypedDict):
    scientific: str
    common: str


class SpeechOut(TypedDict):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    source: Literal["birdnet", "voices", "person"]
    score: float | None
    """The model's, where a model heard it"""
    cleared: bool
    judged_by_id: int | None
    judged_at: str | None


class Step(TypedDict):
    batch_id: int
    author: str
    at: str
    kind: str
    before: dict[str, Any]
    after: dict[str, Any]


class StrategyResult(TypedDict):
    b: float | None
    speedup: float | None
    speedup_interval: list[float] | None
    problem: str | None
    shifted: Shifted | None
    clips_to_80: float | None
    labelled: list[int]
    macro_f1: list[float]
    map: list[float]


class StratumOut(TypedDict):
    from_score: float
    detections: int
    answered: int
    right: int
    unsure: int


class Suggestion(TypedDict):
    label: str
    score: float


class TableCorrection(TypedDict):
    file: str
    earlier_batch_id: int
    earlier_file: str
    earlier_author: str
    earlier_created_at: str
    removed: int
    """Annotations that the corrected table no longer has"""
    updated: int
    """Annotations whose details, such as the note, it changes"""
    kept: int
    """Annotations that it no longer has, but which stay because they were edited since"""
    withdrawn_reviews: int
    """The earlier import's reviews; `complete` makes new ones"""


class Tally(TypedDict):
    recordings: int
    done: int
    """Recordings that are fully reviewed from end to end"""
    audible_s: float
    """Their length without the muted time"""
    muted_s: float
    reviewed_s: float
    """For all labels, over the whole band, on the project's channel"""


class TeamProgress(TypedDict):
    total: Tally
    sites: list[SiteProgress]
    people: list[PersonProgress]


class ThresholdOut(TypedDict):
    score: float
    wanted: float
    precision: float | None
    low: float
    """Of the 95% interval"""
    high: float
    answered: int
    """Sampled clips at or above the score"""
    created_at: str


class TokenOut(TypedDict):
    id: int
    name: str
    created_at: str
    expires_at: str | None
    read_only: bool


class UndoneOut(TypedDict):
    batch_id: int
    """Undo this batch to redo"""
    changed: int
    kept: int
    """Facts left as they are, because they have been changed since"""


class UploadOut(TypedDict):
    id: int
    name: str
    size: int
    received: int
    """Send the next part from this offset"""


class UserOut(TypedDict):
    id: int
    name: str
    is_admin: bool


class ValidationOut(TypedDict):
    label: str
    drawn: int
    answered: int
    """Drawn clips that have an answer"""
    counted: int
    """Answers count up to the first clip that has none"""
    left_out: int
    """Detections that the model trained on, or that cannot be heard"""
    newer_recordings: bool
    """The detector has run again since the sample was drawn"""
    waiting: list[ClipOut]
    """The next clips to answer, in order"""
    strata: list[StratumOut]
    curve: list[PrecisionOut]
    calibration: CalibrationOut | None
    offer: PrecisionOut | None
    """The threshold that reaches the wanted precision"""
    shortfall: str | None
    """Why none does"""
    threshold: ThresholdOut | None
    """The one that is saved"""
    invalid_threshold_reason: str | None
    """Why a threshold that was saved no longer applies"""


class VersionOut(TypedDict):
    id: int
    name: str
    note: str
    author: str
    created_at: str
    status: Literal["freezing", "ready", "failed"]
    problem: str | None
    revision: int | None
    annotations: int | None
    size: int | None
    sha256: str | None
    """Of the archive, to cite"""
