"""The labels that were merged into others and the former names of labels, in the forms that models need."""

from callbox.features.labels.service import Labels


def get_alias_ids(labels: Labels) -> dict[int, list[int]]:
    """Map the id of each merged label to the ids of the labels that were merged into it."""
    alias_ids = {label.id: sorted(set(labels.list_group_ids(label)) - {label.id}) for label in labels.current}
    return {label_id: ids for label_id, ids in alias_ids.items() if ids}


def get_alias_names(labels: Labels) -> dict[str, list[str]]:
    """Map each current label's name to its former names, followed by all names of the labels merged into it."""
    alias_ids = get_alias_ids(labels)
    return {
        label.name: [
            name
            for member_id in (label.id, *alias_ids.get(label.id, ()))
            for name in list_label_names(labels, member_id)
        ][1:]
        for label in labels.current
        if label.former_names or label.id in alias_ids
    }


def list_label_names(labels: Labels, label_id: int) -> list[str]:
    """Return the own name of `label_id`, then the former ones that no label has taken since, the newest first."""
    label = labels.get_unmerged(label_id)
    return [label.name, *(name for name in label.former_names or () if labels.find(name) is None)]
