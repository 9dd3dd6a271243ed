from callbox.api.schemas import Name, Note, RequestModel, ResponseModel


class LabelNoteIn(RequestModel):
    text: Note


class PinIn(RequestModel):
    caption: Name = ""


class PinnedOut(ResponseModel):
    id: int
    recording_id: int
    channel: int
    start_s: float
    end_s: float
    low_hz: float | None
    high_hz: float | None
    caption: str


class LabelGuideOut(ResponseModel):
    id: int
    name: str
    note: str
    examples: list[PinnedOut]


class GuideOut(ResponseModel):
    instructions: str
    labels: list[LabelGuideOut]
