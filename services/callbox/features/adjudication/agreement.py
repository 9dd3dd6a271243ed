"""Inter-annotator agreement on clips that several users answered blind."""

import json
from collections import Counter, defaultdict
from itertools import combinations
from operator import attrgetter

import numpy as np
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.accounts.users import load_user_names
from callbox.features.adjudication.schemas import Agreement, LabelAgreement, PersonAgreement
from callbox.features.aggregates.base import AggregateTables, build_table
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.annotations.resolution.blind_answers import load_compared_clips
from callbox.features.projects.access import get_project

_LABEL_FIELDS = ("both", "one", "unsure")
_PERSON_FIELDS = ("compared", "agreed", "only_they_heard", "only_other_heard", "upheld", "overruled")


class AgreementAggregate(RecordingAggregate):
    """The `clips` with several answers, and the counts that each answer pair adds to `labels` and `people`.

    The pairs are in further tables, each named by the JSON list of the label ids that both answers checked.
    """

    name = "agreement"

    def get_dependencies(self) -> object:
        return [(label.id, label.merged_into_id) for label in self.labels.all]

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        clips, pairs = [], defaultdict(list)
        labels, people = list[tuple[int, ...]](), list[tuple[int, ...]]()
        for clip in load_compared_clips(self.session, self.project.id, self.labels, list(durations_s)):
            recording_id, answers, decided = clip.recording_id, clip.answers, clip.decisions
            clips.append((recording_id,))
            for first, second in combinations(answers, 2):
                if common := first.checked & second.checked:
                    pairs[common].append((recording_id,))
                    unsure = (first.unsure | second.unsure) & common
                    both = first.sure & second.sure & common - unsure
                    differing = (first.sure ^ second.sure) & common - unsure
                    labels += (
                        (recording_id, label_id, label_id in both, label_id in differing, label_id in unsure)
                        for label_id in both | differing | unsure
                    )
                    people += (
                        (recording_id, answer.author_id, *_count_person_outcomes(answer.sure, differing, decided))
                        for answer in (first, second)
                    )
        return {
            "clips": build_table(clips),
            "labels": build_table(labels, id="<i4", **dict.fromkeys(_LABEL_FIELDS, "<i2")),
            "people": build_table(people, id="<i4", **dict.fromkeys(_PERSON_FIELDS, "<i2")),
        } | {json.dumps(sorted(common)): build_table(rows) for common, rows in pairs.items()}


def measure_agreement(session: Session, *, actor: Actor, project_id: int) -> Agreement:
    """Return the agreement by label and by user. Below the reviewer role, `actor` gets only their own row."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    tables = dict((aggregate := AgreementAggregate(session, project)).load_tables())
    clips = tables.pop("clips")
    by_label = _sum_by_id(tables.pop("labels"), _LABEL_FIELDS)
    by_person = _sum_by_id(tables.pop("people"), _PERSON_FIELDS)
    checked: Counter[int] = Counter()
    for label_ids, pairs in tables.items():
        checked.update(dict.fromkeys(json.loads(label_ids), len(pairs)))
    labels = [
        compute_label_agreement(aggregate.labels.get_root(id_).name, checked[id_], *sums.values())
        for id_, sums in by_label.items()
    ]
    names = load_user_names(session, [id_ for id_ in by_person if project.can_view_sensitive_data or id_ == actor.id])
    people = [PersonAgreement(user_id=id_, name=name, **by_person[id_]) for id_, name in names.items()]
    return Agreement(
        clips=len(clips), labels=sorted(labels, key=attrgetter("label")), people=sorted(people, key=attrgetter("name"))
    )


def _sum_by_id(rows: np.ndarray, names: tuple[str, ...]) -> dict[int, dict[str, int]]:
    sums = {name: np.bincount(rows["id"], rows[name]) for name in names}
    return {id_: {name: int(sums[name][id_]) for name in names} for id_ in np.unique(rows["id"]).tolist()}


def compute_label_agreement(label: str, pair_count: int, both: int, differing: int, unsure: int) -> LabelAgreement:
    pairs = pair_count - unsure
    presence_rate = (2 * both + differing) / (2 * pairs) if pairs else 0
    return LabelAgreement(
        label=label,
        both=both,
        one=differing,
        neither=pairs - both - differing,
        unsure=unsure,
        on_presence=2 * both / (2 * both + differing) if both or differing else None,
        kappa=1 - differing / pairs / (2 * presence_rate * (1 - presence_rate)) if 0 < presence_rate < 1 else None,
    )


def _count_person_outcomes(present_ids: set[int], differing: set[int], decided: dict[int, bool]) -> tuple[int, ...]:
    """Return the values of `_PERSON_FIELDS` for one side of an answer pair."""
    upheld = [decided[label_id] == (label_id in present_ids) for label_id in differing.intersection(decided)]
    only_own, only_other = len(differing & present_ids), len(differing - present_ids)
    return 1, not differing, only_own, only_other, upheld.count(True), upheld.count(False)
