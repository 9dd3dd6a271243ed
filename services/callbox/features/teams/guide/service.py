"""Load and edit the guide: project instructions, and a note and reference examples for each label."""

from dataclasses import dataclass, field

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError, TooLargeError
from callbox.features.annotations.tables import Annotation
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.teams.guide.tables import GuideExample, LabelNote

MAX_EXAMPLES_PER_LABEL = 12
MAX_EXAMPLE_S = 30.0


@dataclass(frozen=True)
class LabelGuide:
    id: int
    name: str
    colour: str
    notes: list[str] = field(default_factory=list)
    examples: list[GuideExample] = field(default_factory=list)

    @property
    def note(self) -> str:
        """The notes of the label and of its aliases."""
        return "\n\n".join(self.notes)


@dataclass(frozen=True)
class Guide:
    instructions: str
    labels: list[LabelGuide]


def load_guide(session: Session, *, actor: Actor, project_id: int) -> Guide:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    labels = Labels(session, project_id)
    guides = {label.id: LabelGuide(label.id, label.name, label.colour) for label in labels.current}
    for note in session.scalars(select(LabelNote).filter_by(project_id=project_id).order_by(LabelNote.label_id)):
        if note.label_id in labels:
            guides[labels.get_root(note.label_id).id].notes.append(note.text)
    for example in session.scalars(select(GuideExample).filter_by(project_id=project_id).order_by(GuideExample.id)):
        if example.label_id in labels:
            guides[labels.get_root(example.label_id).id].examples.append(example)
    return Guide(project.instructions, list(guides.values()))


def write_note(session: Session, *, actor: Actor, label_id: int, text: str) -> Label:
    label, project = get_row(session, Label, label_id, actor=actor, role="owner")
    lock_project(session, project)
    labels = Labels(session, project.id)
    session.execute(delete(LabelNote).where(LabelNote.label_id.in_(labels.list_covered_ids([label.name]))))
    if text.strip():
        session.add(LabelNote(label_id=label_id, project_id=project.id, text=text.strip()))
    return label


def pin_example(session: Session, *, actor: Actor, annotation_id: int, caption: str) -> GuideExample:
    """Pin `annotation_id` as an example of its label. Pinning it again only updates `caption`."""
    annotation, project = get_row(session, Annotation, annotation_id, actor=actor, role="owner")
    lock_project(session, project)
    if annotation.label_id is None or annotation.deleted:
        raise InvalidError("Only a box that has a label can be pinned as an example.", code="annotation-unlabelled")
    if annotation.end_s - annotation.start_s > MAX_EXAMPLE_S:
        raise InvalidError(
            f"An example can be {MAX_EXAMPLE_S:g} s long at most. Draw a box round a typical part.",
            code="example-too-long",
        )
    column_names = ("project_id", "label_id", "recording_id", "channel", "start_s", "end_s", "low_hz", "high_hz")
    values = {name: getattr(annotation, name) for name in column_names}
    example = session.scalar(select(GuideExample).filter_by(**values))
    if example is None:
        pinned = select(func.count()).where(
            GuideExample.project_id == project.id, GuideExample.label_id == annotation.label_id
        )
        if session.execute(pinned).scalar_one() >= MAX_EXAMPLES_PER_LABEL:
            raise TooLargeError(
                f"A label can have {MAX_EXAMPLES_PER_LABEL} examples. Unpin one first.", code="too-many-examples"
            )
        session.add(example := GuideExample(**values))
    example.caption = caption.strip()
    session.flush()
    return example


def unpin_example(session: Session, *, actor: Actor, example_id: int) -> GuideExample:
    example, _ = get_row(session, GuideExample, example_id, actor=actor, role="owner", resource_name="example")
    session.delete(example)
    return example
