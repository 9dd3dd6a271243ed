from sqlalchemy import func, select

from callbox.features.aggregates.base import Aggregate
from callbox.features.annotations.history.changes import find_changed_recordings, get_last_batch_id
from callbox.features.annotations.tables import Annotation, Review


class RecordingAggregate(Aggregate):
    """An aggregate of each recording's annotations, reviews and decisions."""

    def get_batch_id(self) -> int:
        return get_last_batch_id(self.session, self.project.id)

    def find_changed_ids(self, since_batch_id: int) -> set[int]:
        return find_changed_recordings(self.session, self.project.id, since_batch_id=since_batch_id)

    def count_records(self, recording_ids: list[int]) -> int:
        annotation_count, review_count = (
            select(func.count()).where(table.recording_id.in_(recording_ids)).scalar_subquery()
            for table in (Annotation, Review)
        )
        return int(self.session.scalars(select(annotation_count + review_count)).one())
