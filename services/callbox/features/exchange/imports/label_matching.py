"""Map the labels of imported tables to a project's labels, and store each match for later imports."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.exchange.imports.schemas import ImportOptions, ImportReport, MatchedLabel
from callbox.features.exchange.imports.tables import LabelMatch
from callbox.features.exchange.imports.uploads import ParsedUpload
from callbox.features.labels.service import MAX_LABEL_LENGTH, MAX_LABELS, Labels
from callbox.formats.errors import quote_value
from callbox.formats.labels import make_label_key
from callbox.formats.records import ParseProblem


class LabelMatcher:
    """Resolves a table's label by `read_as`, else by the project's stored match, else by its own name."""

    def __init__(self, session: Session, project_id: int, labels: Labels, options: ImportOptions) -> None:
        self._session, self._project_id, self._labels, self._options = session, project_id, labels, options
        self._requested = {make_label_key(table_label): name for table_label, name in options.renames.items()}
        matches = session.scalars(select(LabelMatch).where(LabelMatch.project_id == project_id))
        self._stored = {match.key: match for match in matches}
        # By the key of each label in the tables, separately for annotations and detections.
        self._annotation_labels: dict[str, MatchedLabel] = {}
        self._detection_labels: dict[str, MatchedLabel] = {}

    def rename_records(self, files: Sequence[ParsedUpload], report: ImportReport) -> None:
        """Replace the label of every record in `files` by its match, and list the matches in `report`."""
        get_key = cache(make_label_key)
        for file in files:
            parsed = file.parsed
            matches = self._detection_labels if parsed.has_detections else self._annotation_labels
            for record in parsed.records:
                if not record.label:
                    continue
                if (key := get_key(record.label)) not in matches:
                    matches[key] = self._resolve_label(record.label, key, is_detection=parsed.has_detections)
                record.label = matches[key].read_as or None
                if record.label and len(record.label) > MAX_LABEL_LENGTH:
                    message = f"The label {quote_value(record.label)} is longer than {MAX_LABEL_LENGTH} characters."
                    parsed.problems.append(ParseProblem(message, record.line))

        renamed_species = {key: match for key, match in self._detection_labels.items() if match.is_renamed}
        listed = renamed_species | self._annotation_labels
        report.label_matches = [listed[key] for key in sorted(listed)[:MAX_LABELS]]
        report.changed_matches = sum(
            self._is_changed(key, match, is_detection=is_detection)
            for is_detection, matches in ((False, self._annotation_labels), (True, self._detection_labels))
            for key, match in matches.items()
        )
        if self._options.warns_of_unused_matches:
            used_keys = self._annotation_labels.keys() | self._detection_labels.keys()
            unused = (name for name in self._options.renames if get_key(name) not in used_keys)
            report.add_problems(
                None,
                [ParseProblem(f"No table has the label {quote_value(name)}.", severity="warning") for name in unused],
            )

    def save_matches(self, labels: Labels) -> None:
        """Store the matches in use. `labels` includes those that the import added.

        A label that is read under its own name is stored too, so that it is still found after a rename.
        """
        for key, match in self._annotation_labels.items():
            if labels.find(match.read_as):
                stored = self._get_or_add(key)
                stored.label_id = labels.get_unmerged_id(match.read_as)
                stored.overridden_label_id = _find_own_id(labels, match.table_label) if match.is_renamed else None
        for key, match in self._detection_labels.items():
            if match.read_as and (match.is_renamed or key in self._stored):
                self._get_or_add(key).species = match.read_as if match.is_renamed else None

    def _get_or_add(self, key: str) -> LabelMatch:
        if key not in self._stored:
            self._stored[key] = LabelMatch(project_id=self._project_id, key=key)
            self._session.add(self._stored[key])
        return self._stored[key]

    def _resolve_label(self, table_label: str, key: str, *, is_detection: bool) -> MatchedLabel:
        stored_name = self._get_stored_name(table_label, key, is_detection=is_detection)
        name = self._requested.get(key, stored_name)
        label = self._labels.find(name)
        return MatchedLabel(
            table_label=table_label,
            read_as=name,
            label=label.name if label else None,
            remembered=make_label_key(name) == make_label_key(stored_name) != key,
        )

    def _is_changed(self, key: str, match: MatchedLabel, *, is_detection: bool) -> bool:
        stored_name = self._get_stored_name(match.table_label, key, is_detection=is_detection)
        return make_label_key(match.read_as) != make_label_key(stored_name)

    def _get_stored_name(self, table_label: str, key: str, *, is_detection: bool) -> str:
        """Return the name that `table_label` is read as without `read_as`."""
        if (stored := self._stored.get(key)) is None:
            return table_label
        if is_detection:
            return stored.species or table_label
        if stored.label_id and _find_own_id(self._labels, table_label) in (None, stored.overridden_label_id):
            return self._labels.get_unmerged(stored.label_id).name
        return table_label


def _find_own_id(labels: Labels, name: str) -> int | None:
    return labels.get_unmerged_id(name) if labels.find(name) else None
