from pydantic import Field

from callbox.api.schemas import Name, RequestModel, ResponseModel
from callbox.features.labels import service


class LabelsIn(RequestModel):
    names: list[Name] = Field(max_length=service.MAX_LABELS)


class LabelPatch(RequestModel):
    """Only the fields that are sent change."""

    name: Name = ""
    colour: str = Field(default="#ffffff", pattern=r"^#[0-9a-fA-F]{6}$")
    shortcut: Name | None = None


class MergeIn(RequestModel):
    into: Name


class LabelOut(ResponseModel):
    id: int
    name: str
    colour: str
    shortcut: str | None


class AliasOut(ResponseModel):
    id: int
    name: str


class LabelWithAliasesOut(LabelOut):
    aliases: list[AliasOut] = Field(description="The labels that are merged into it")


def serialize_labels(project_labels: service.Labels) -> list[LabelWithAliasesOut]:
    return [
        LabelWithAliasesOut(
            **dict(LabelOut.model_validate(label)),
            aliases=[
                AliasOut.model_validate(project_labels.get_unmerged(member_id))
                for member_id in project_labels.list_group_ids(label)
                if member_id != label.id
            ],
        )
        for label in project_labels.current
    ]
