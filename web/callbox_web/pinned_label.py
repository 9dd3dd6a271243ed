"""Keep a page on the same label when another user renames it."""

from pydantic import BaseModel, PrivateAttr

from callbox.api.schemas import Id, Name
from callbox.features.labels.service import Labels


class PinnedLabel(BaseModel):
    label: Name | None = None
    # Takes precedence over `label`, which may have been renamed since the URL was built.
    label_id: Id | None = None
    _part_ids: list[int] = PrivateAttr(default=[])

    @property
    def part_ids(self) -> list[int]:
        """The ids of the label and its aliases when the page was rendered. Empty for a label that is not stored."""
        return self._part_ids

    def resolve_label(self, labels: Labels) -> None:
        label = labels.find(self.label or "") if self.label_id is None else labels.require_by_id(self.label_id)
        if label:
            self.label, self.label_id = label.name, label.id
            self._part_ids = labels.list_group_ids(label)
