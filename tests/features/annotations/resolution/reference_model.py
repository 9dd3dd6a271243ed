"""A slow reference implementation of the data rules, for records that each lie within one window.

It shares no code with the product. What a review had on screen comes from a snapshot after every batch, not from the
stored changes, and the merge tree is its own.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from types import SimpleNamespace

PRESENT, ABSENT, UNKNOWN = "1", "0", ""


def has_overlap(first, second):
    return first.start_s < second.end_s and second.start_s < first.end_s


def contains_span(outer, inner):
    return outer.start_s <= inner.start_s and inner.end_s <= outer.end_s


def is_covered_by(spans, target):
    edges = {edge for span in (target, *spans) for edge in (span.start_s, span.end_s)}
    middles = [(a + b) / 2 for a, b in pairwise(sorted(edges)) if target.start_s <= a and b <= target.end_s]
    return all(any(span.start_s < middle < span.end_s for span in spans) for middle in middles)


def is_same_sound(first, second):
    return first is not None and first.label_id == second.label_id and has_overlap(first, second)


def is_full_band(review, channel):
    return review.channel in (None, channel) and review.low_hz is None and review.high_hz is None


@dataclass
class ReferenceModel:
    # The parent of each label, or None.
    parents: dict
    # The live annotations by id, after each batch.
    snapshots: dict = field(default_factory=lambda: {0: {}})
    # The root of each label, during each batch.
    roots_by_batch: dict = field(default_factory=dict)
    batches: dict = field(default_factory=dict)
    reviews: list = field(default_factory=list)
    decisions: list = field(default_factory=list)

    def get_root(self, label_id):
        return label_id and (self.get_root(self.parents[label_id]) or label_id)

    def list_roots(self):
        return [label_id for label_id, parent_id in self.parents.items() if parent_id is None]

    def list_aliases(self, root_id):
        return [label_id for label_id in self.parents if self.get_root(label_id) == root_id]

    def record_state(self, batches, annotations, reviews, decisions):
        self.batches, self.reviews, self.decisions = {batch.id: batch for batch in batches}, reviews, decisions
        for batch_id in self.batches.keys() - self.snapshots.keys():
            self.snapshots[batch_id] = {annotation.id: annotation for annotation in annotations}
            self.roots_by_batch[batch_id] = {label_id: self.get_root(label_id) for label_id in self.parents}


class WindowModel:
    """The rules in one window of one recording."""

    def __init__(self, model, recording_id, start_s, end_s):
        self.model, self.start_s, self.end_s = model, start_s, end_s

        def select_overlapping(records):
            return [record for record in records if record.recording_id == recording_id and has_overlap(record, self)]

        self.reviews, self.decisions = select_overlapping(model.reviews), select_overlapping(model.decisions)
        self.snapshots = {
            batch_id: {annotation.id: annotation for annotation in select_overlapping(snapshot.values())}
            for batch_id, snapshot in sorted(model.snapshots.items())
        }
        self.live = self.snapshots[max(self.snapshots)]
        self.annotations = [self._make_claim(annotation) for annotation in self.live.values()]
        self.presences = [self._make_presence(decision) for decision in self.decisions if decision.present]
        self.claims = [claim for claim in self.annotations + self.presences if claim.confirming_batch_ids is not None]
        self.endorsements = list(self._find_endorsements())

    def get_state(self, root_id, channel=0):
        claims = [claim for claim in self.claims if self.model.get_root(claim.label_id) == root_id]
        positive_claims = [
            claim for claim in claims if claim.channel in (None, channel) and (claim.sure or claim.confirming_batch_ids)
        ]
        group_ids = self.model.list_aliases(root_id)
        if positive_claims:
            decided = max(claim.confirming_batch_ids for claim in positive_claims)
            is_disputed = any(
                claim.disputed and not claim.confirming_batch_ids and claim.since > decided for claim in positive_claims
            )
            defies_decision = not decided and any(self._get_rejection(claim.label_id) for claim in positive_claims)
            is_open = (
                is_disputed or defies_decision or self._has_disagreement(group_ids, positive_claims, claims, channel)
            )
            return UNKNOWN if is_open else PRESENT
        rejected_at = min(map(self._get_rejection, group_ids))
        if claims or any(claim.label_id is None and claim.since > rejected_at for claim in self.claims):
            return UNKNOWN
        is_absent = all(
            self._get_rejection(alias_id) or self._is_supported(alias_id, channel) for alias_id in group_ids
        )
        return ABSENT if is_absent else UNKNOWN

    def get_status(self, claim):
        if claim.confirming_batch_ids is None:
            return "overruled"
        is_sure = claim.confirming_batch_ids or (claim.sure and not claim.disputed)
        root_id = self.model.get_root(claim.label_id)
        is_present = root_id is None or self.get_state(root_id, claim.channel or 0) == PRESENT
        return "accepted" if is_sure and is_present else "contested"

    def list_rows(self):
        """Return what the annotation exports list."""
        rows = [claim for claim in self.annotations if claim.confirming_batch_ids is not None]
        presences = {}
        for presence in self.presences:
            root_id = self.model.get_root(presence.label_id)
            confirms = any(
                claim.confirming_batch_ids
                and self.model.get_root(claim.label_id) == root_id
                and self._is_decided_by(presence.fact, claim)
                for claim in rows
            )
            if presence.confirming_batch_ids is not None:
                presences[presence.start_s, presence.end_s, root_id] = None if confirms else presence
        return rows + list(filter(None, presences.values()))

    def list_cases(self):
        cases = [claim for claim in self.list_rows() if claim.label_id and self.get_status(claim) == "contested"]
        claimed_ids = {self.model.get_root(claim.label_id) for claim in self.claims} | {None}
        for annotation in self.endorsements:
            root_id = self.model.get_root(annotation.label_id)
            if root_id not in claimed_ids and self.get_state(root_id, annotation.channel) == UNKNOWN:
                cases.append(annotation)
        return {(case.start_s, case.end_s, self.model.get_root(case.label_id)) for case in cases}

    def _make_claim(self, annotation):
        claim = SimpleNamespace(**vars(annotation), since=annotation.batch_id, authors={annotation.author_id})
        judgements = [review for review in self.reviews if annotation.label_id in review.label_ids]
        judgements += [decision for decision in self.decisions if decision.label_id == annotation.label_id]
        missed_at = [
            record.batch_id
            for record in judgements
            if has_overlap(record, annotation) and record.batch_id >= annotation.batch_id
            if not is_same_sound(self.snapshots[record.batch_id].get(annotation.id), annotation)
        ]
        if missed_at:
            claim.since = next(
                batch_id
                for batch_id, snapshot in self.snapshots.items()
                if batch_id > max(missed_at) and is_same_sound(snapshot.get(annotation.id), annotation)
            )
            if (batch := self.model.batches[claim.since]).kind not in ("undo", "revert"):
                claim.authors.add(batch.author_id)
        claim.confirming_batch_ids = self._get_decided(claim)
        return claim

    def _make_presence(self, decision):
        fields = {"id": None, "channel": None, "sure": True, "disputed": False, "authors": set(), "fact": decision}
        claim = SimpleNamespace(**vars(decision) | fields, since=decision.batch_id)
        claim.confirming_batch_ids = self._get_decided(claim)
        return claim

    def _was_inside(self, decision, annotation):
        then = self.snapshots[decision.batch_id].get(annotation.id)
        return is_same_sound(then, annotation) and contains_span(decision, then) and has_overlap(decision, annotation)

    def _is_decided_by(self, decision, claim):
        return self._was_inside(decision, claim) or (
            decision.batch_id >= claim.since and contains_span(decision, claim)
        )

    def _get_decided(self, claim):
        """Return the batch of the last decision on `claim` if it is a yes, None if it is a no, and else 0."""
        root_id, rejections = self.model.get_root(claim.label_id), []
        for decision in reversed(self.decisions):
            if (
                decision.present
                and self.model.get_root(decision.label_id) == root_id
                and self._is_decided_by(decision, claim)
            ):
                return decision.batch_id
            if not decision.present and decision.label_id == claim.label_id:
                rejections += [decision] * (decision.batch_id >= claim.since)
                if self._is_decided_by(decision, claim) or is_covered_by(rejections, claim):
                    return None
        return 0

    def _get_rejection(self, label_id):
        rejections = [record for record in self.decisions if record.label_id == label_id and not record.present]
        return max((decision.batch_id for decision in rejections if contains_span(decision, self)), default=0)

    def _has_disagreement(self, group_ids, positive_claims, claims, channel):
        first_present_id = min(max(claim.since, claim.confirming_batch_ids) for claim in positive_claims)
        claim_author_ids = set().union(
            *(claim.authors for claim in self.claims if claim in claims or claim.label_id is None)
        )
        for author_id in {review.author_id for review in self.reviews} - claim_author_ids:
            author_reviews = [
                review for review in self.reviews if review.author_id == author_id and is_full_band(review, channel)
            ]
            complete_reviews = [review for review in author_reviews if set(group_ids) <= review.label_ids]
            if (
                all(
                    is_covered_by([review for review in author_reviews if alias_id in review.label_ids], self)
                    for alias_id in group_ids
                )
                and not any(review.endorses and review.batch_id >= first_present_id for review in complete_reviews)
                and max(review.batch_id for review in author_reviews if review.label_ids.intersection(group_ids))
                > max(claim.confirming_batch_ids for claim in positive_claims)
            ):
                return True
        return False

    def _is_supported(self, label_id, channel):
        """Return whether reviews that found nothing of `label_id` cover the window."""
        if any(annotation.label_id in (None, label_id) for annotation in self.endorsements):
            return False
        spans = []
        for review in self.reviews:
            if label_id in review.label_ids and is_full_band(review, channel):
                roots = self.model.roots_by_batch[review.batch_id]
                ambiguous = [
                    annotation
                    for annotation in [*self.live.values(), *self.endorsements]
                    if roots.get(annotation.label_id) == roots[label_id]
                    and self.model.get_root(annotation.label_id) != self.model.get_root(label_id)
                ]
                edges = {edge for span in (review, *ambiguous) for edge in (span.start_s, span.end_s)}
                pieces = [SimpleNamespace(start_s=start_s, end_s=end_s) for start_s, end_s in pairwise(sorted(edges))]
                spans += [
                    piece
                    for piece in pieces
                    if contains_span(review, piece)
                    and not any(has_overlap(piece, annotation) for annotation in ambiguous)
                ]
        return is_covered_by(spans, self)

    def _find_endorsements(self):
        """Return the annotations that a reviewer endorsed and another user removed."""
        annotations = {id_: row for snapshot in self.snapshots.values() for id_, row in snapshot.items()}
        for review in self.reviews:
            for annotation in annotations.values():
                seen = self.snapshots[self._get_last_seen_batch_id(review, annotation)].get(annotation.id)
                if not (seen and has_overlap(review, seen) and seen.label_id in {None, *review.label_ids}):
                    continue
                if review.high_hz is not None and review.high_hz < (seen.low_hz or 0):
                    continue
                current = self.live.get(seen.id)
                if current and seen.label_id in (None, current.label_id) and has_overlap(seen, current):
                    continue
                rejections = [
                    record for record in self.decisions if not record.present and record.batch_id > seen.batch_id
                ]
                rejections = [record for record in rejections if record.label_id == seen.label_id]
                if any(self._was_inside(record, seen) for record in rejections):
                    continue
                if not is_covered_by(rejections, seen) and not is_covered_by(
                    [other for other in self.reviews if self._is_superseded_by(other, review, seen)], seen
                ):
                    yield seen

    def _is_superseded_by(self, other, review, seen):
        if not is_full_band(other, seen.channel) or seen.label_id not in {None, *other.label_ids}:
            return False
        if other.author_id != review.author_id:
            return seen.author_id == review.author_id
        return other.batch_id > review.batch_id and not is_same_sound(self.snapshots[other.batch_id].get(seen.id), seen)

    def _get_last_seen_batch_id(self, review, annotation):
        """Return the last batch in which the author of `review` saw or changed `annotation`, or 0."""
        is_own = annotation.author_id == review.author_id
        if is_own and annotation.batch_id > review.batch_id and self.model.batches[annotation.batch_id].undone:
            return 0
        last_id = review.batch_id if review.endorses or is_own else 0
        for previous_id, batch_id in pairwise(self.snapshots):
            batch = self.model.batches[batch_id]
            target = self.model.batches.get(batch.undoes_id)
            is_correction = target and target.author_id == batch.author_id and target.id < review.batch_id
            if (
                batch_id > review.batch_id
                and batch.author_id == review.author_id
                and not batch.undone
                and (batch.kind not in ("undo", "revert") or is_correction)
                and self.snapshots[previous_id].get(annotation.id) != self.snapshots[batch_id].get(annotation.id)
            ):
                last_id = batch_id
        return last_id
