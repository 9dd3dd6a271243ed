"""Four people work on one project in any order, and after each step every consumer agrees with the model."""

import os
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.features.annotations.resolution import consumers
from tests.features.annotations.resolution.reference_model import ReferenceModel, WindowModel
from tests.support.audio import encode_wav, synthesize_tones

LABELS = ("Wren", "Robin", "Thrush")
ROLES = {"ana": "owner", "bo": "annotator", "cy": "annotator", "dee": "reviewer"}
WINDOW_STARTS_S = (0.0, 3.0)
# Within a window: a call, the same with its edges corrected, and another call.
BOX_SPANS_S = ((1.0, 2.0), (1.125, 2.125), (2.25, 2.75))

people, reviewers = st.sampled_from(sorted(ROLES)), st.sampled_from(["ana", "dee"])
labels, box_spans = st.sampled_from([*LABELS, "Wren"]), st.sampled_from(BOX_SPANS_S)
# Most steps meet in one window of one recording.
window_starts, recordings = st.sampled_from([0.0, 0.0, 3.0]), st.sampled_from([0, 0, 0, 1])
indices, rarely = st.integers(0, 99), st.sampled_from([False, False, False, True])
_seeds = count()


class TeamMachine(RuleBasedStateMachine):
    """With `undo`, a rule undoes its action immediately, and every export must be unchanged."""

    def __init__(self, server, team):
        super().__init__()
        self.server, self.team, self.owner = server, team, team["ana"]
        self.project_id = self.owner.create_project(LABELS)
        self.project = f"/projects/{self.project_id}"
        stereo = np.stack([synthesize_tones(6, seed=next(_seeds)) for _ in range(2)], axis=1)
        self.recording_ids = [
            self.owner.upload(self.project_id, encode_wav(samples), name=f"card-{index}.wav")
            for index, samples in enumerate([stereo, synthesize_tones(6, seed=next(_seeds))])
        ]
        self.owner.patch(self.project, second_share=1)
        server.run_jobs()
        for name in ROLES.keys() - {"ana"}:
            self.owner.add_screened_member(self.project_id, team[name], ROLES[name])
        self.label_ids = {label["name"]: label["id"] for label in self.owner.items(f"{self.project}/labels")}
        self.model = ReferenceModel(dict.fromkeys(self.label_ids.values()))
        self.trash_ids, self.muted_ids, self.offers = {}, set(), []
        self.exports = consumers.read_exports(self.owner, self.project_id)

    def send_request(self, person, method, path, **options):
        """Return the response body, or None if the request is rejected."""
        response = self.team[person].http.request(method, path, **options)
        assert response.status_code in (200, 201, 204, 403, 404, 409, 422), response.text
        self.model.record_state(*consumers.read_stored_records(self.server, self.project_id, self.recording_ids))
        return response.json() if response.is_success and response.content else None

    @contextmanager
    def undo_afterwards(self, person, undo):
        last_batch_id = max(self.model.snapshots)
        yield
        if undo and (batch_id := max(self.model.snapshots)) > last_batch_id:
            assert self.send_request(person, "POST", f"/batches/{batch_id}/undo")
            self.assert_exports_unchanged()

    @contextmanager
    def assert_agreement_unchanged(self):
        before = self.owner.get(f"{self.project}/agreement")["labels"]
        yield
        assert self.owner.get(f"{self.project}/agreement")["labels"] == before

    def assert_exports_unchanged(self):
        assert consumers.read_exports(self.owner, self.project_id) == self.exports

    def get_path(self, recording):
        return f"/recordings/{self.recording_ids[recording]}"

    def list_annotations(self):
        return list(self.model.snapshots[max(self.model.snapshots)].values())

    @initialize(authors=st.permutations(sorted(ROLES)), blind=rarely)
    def draw_and_review(self, authors, blind):
        """Start where most rules have something to act on: a box, a colleague's review of it, and a leased clip."""
        self.draw_box(authors[0], 0, 0.0, BOX_SPANS_S[0], "Wren", is_unsure=False, on_other_channel=False, undo=False)
        self.review_span(authors[1], 0, (0, 6), {"blind": blind}, None, undo=False)
        self.claim_clip(authors[2])

    @rule(
        person=people,
        recording=recordings,
        start_s=window_starts,
        span=box_spans,
        label=labels | st.none(),
        is_unsure=rarely,
        on_other_channel=rarely,
        undo=rarely,
    )
    def draw_box(self, person, recording, start_s, span, label, is_unsure, on_other_channel, undo):
        box = {"start_s": start_s + span[0], "end_s": start_s + span[1], "low_hz": 3000, "high_hz": 6000}
        box |= {"label": label, "sure": not is_unsure, "channel": int(on_other_channel)}
        with self.assert_agreement_unchanged(), self.undo_afterwards(person, undo):
            self.send_request(person, "POST", f"{self.get_path(recording)}/annotations", json=box)

    @precondition(list_annotations)
    @rule(
        person=people,
        index=indices,
        change=st.sampled_from(["deleted", "disputed", "sure"]) | labels | box_spans,
        undo=rarely,
    )
    def edit_box(self, person, index, change, undo):
        annotations = self.list_annotations()
        annotation = annotations[index % len(annotations)]
        if change in LABELS:
            values = {"label": change}
        elif isinstance(change, str):
            values = {change: not getattr(annotation, change)}
        elif annotation.extent == "event":
            start_s = annotation.start_s // 3 * 3
            values = {"start_s": start_s + change[0], "end_s": start_s + change[1]}
        else:
            values = {"deleted": True}
        with self.assert_agreement_unchanged(), self.undo_afterwards(person, undo):
            self.send_request(
                person, "PATCH", f"/annotations/{annotation.id}", json=values | {"version": annotation.version}
            )

    @rule(
        person=people,
        recording=recordings,
        span=st.sampled_from([(0, 3), (0, 6), (0, 6), (3, 6), (0, 1.5), (1.5, 6)]),
        scope=st.sampled_from(
            [{}, {}, {"blind": True}, {"high_hz": 500}, {"high_hz": 8000}, {"channel": 1}, {"channel": 0}]
        ),
        label=st.none() | st.none() | labels,
        undo=rarely,
    )
    def review_span(self, person, recording, span, scope, label, undo):
        body = {"start_s": span[0], "end_s": span[1], "labels": label and [label], **scope}
        with self.undo_afterwards(person, undo):
            self.send_request(person, "POST", f"{self.get_path(recording)}/reviews", json=body)

    @rule(person=people)
    def claim_clip(self, person):
        if offer := self.send_request(person, "POST", f"{self.project}/queue/next"):
            self.offers.append((person, offer["id"]))

    @precondition(lambda self: self.offers)
    @rule(
        index=indices,
        action=st.sampled_from(["answer", "answer", "skip", "undo"]),
        label=st.none() | labels,
        undo=rarely,
    )
    def submit_clip(self, index, action, label, undo):
        person, offer_id = self.offers[index % len(self.offers)]
        body = {"present": [label] if label else []} if action == "answer" else None
        with self.undo_afterwards(person, undo and action == "answer"):
            self.send_request(person, "POST", f"/queue/{offer_id}/{action}", json=body)

    @rule(
        person=people,
        recording=recordings,
        start_s=window_starts,
        label=labels,
        answer=st.sampled_from(["yes", "no", "unsure"]),
        blind=st.booleans(),
        undo=rarely,
    )
    def answer_in_grid(self, person, recording, start_s, label, answer, blind, undo):
        clip = {
            "recording_id": self.recording_ids[recording],
            "start_s": start_s,
            "end_s": start_s + 3,
            "answer": answer,
        }
        with self.undo_afterwards(person, undo):
            self.send_request(
                person, "POST", f"{self.project}/answers", json={"label": label, "clips": [clip], "blind": blind}
            )

    @rule(
        person=reviewers,
        recording=recordings,
        start_s=window_starts,
        span=st.just((0, 3)) | box_spans,
        label=labels,
        present=st.booleans(),
        undo=rarely,
    )
    def decide_span(self, person, recording, start_s, span, label, present, undo):
        body = {"start_s": start_s + span[0], "end_s": start_s + span[1], "label": label, "present": present}
        with self.assert_agreement_unchanged(), self.undo_afterwards(person, undo):
            self.send_request(person, "POST", f"{self.get_path(recording)}/decisions", json=body)

    @rule(label=labels, into=labels, undo=rarely)
    def merge_label(self, label, into, undo):
        label_id, root_id = self.label_ids[label], self.model.get_root(self.label_ids[into])
        is_allowed = self.model.parents[label_id] is None and root_id != label_id
        assert bool(self.send_request("dee", "POST", f"/labels/{label_id}/merge", json={"into": into})) == is_allowed
        if is_allowed:
            self.model.parents[label_id] = root_id
            if undo:
                self.separate_label(label)
                self.assert_exports_unchanged()

    @precondition(lambda self: any(self.model.parents.values()))
    @rule(label=labels)
    def separate_label(self, label):
        self.owner.post(f"/labels/{self.label_ids[label]}/separate")
        self.model.parents[self.label_ids[label]] = None

    @rule(
        person=people,
        recording=recordings,
        start_s=window_starts,
        span=box_spans,
        label=labels,
        complete=st.sampled_from(["no", "table_labels", "all_labels"]),
        undo=rarely,
    )
    def import_table(self, person, recording, start_s, span, label, complete, undo):
        table = f"card-{recording}.txt", f"{start_s + span[0]}\t{start_s + span[1]}\t{label}\n"
        options = {"complete": complete, "replace": False}
        with self.undo_afterwards(person, undo):
            self.send_request(person, "POST", f"{self.project}/imports", files={"file": table}, data=options)

    @rule(person=people, start_s=window_starts)
    def draw_with_new_label_and_undo(self, person, start_s):
        box = {"start_s": start_s + 1, "end_s": start_s + 2, "label": "Owl"}
        with self.undo_afterwards(person, undo=True):
            self.send_request(person, "POST", f"{self.get_path(0)}/annotations", json=box)

    @precondition(lambda self: self.model.batches)
    @rule(index=indices, by_owner=st.booleans(), undo=rarely)
    def undo_batch(self, index, by_owner, undo):
        owl_ids = {
            id_
            for id_, snapshot in self.model.snapshots.items()
            for row in snapshot.values()
            if row.label_id not in {None, *self.model.parents}
        }
        batches = [batch for batch in self.model.batches.values() if not {batch.id, batch.undoes_id} & owl_ids]
        if batches:
            batch = batches[index % len(batches)]
            person = "ana" if by_owner else next(name for name in ROLES if self.team[name].id == batch.author_id)
            with self.undo_afterwards(person, undo):
                self.send_request(person, "POST", f"/batches/{batch.id}/undo")

    @precondition(lambda self: self.model.batches)
    @rule(person=people, undo=rarely)
    def revert_user(self, person, undo):
        user_id, snapshots = self.team[person].id, self.model.snapshots
        corrected_ids = {
            annotation.id
            for annotation in self.list_annotations()
            for previous_id, batch_id in zip(sorted(snapshots), sorted(snapshots)[1:], strict=False)
            if (batch := self.model.batches[batch_id]).kind == "edit"
            and not batch.undone
            and batch.author_id != user_id
            if snapshots[previous_id].get(annotation.id) != snapshots[batch_id].get(annotation.id)
        }
        with self.undo_afterwards("ana", undo):
            self.send_request("ana", "POST", f"{self.project}/reverts", json={"user_id": user_id})
            assert corrected_ids <= {annotation.id for annotation in self.list_annotations()}

    @rule(person=people, recording=recordings, undo=rarely)
    def mute_span(self, person, recording, undo):
        if speech := self.send_request(
            person, "POST", f"{self.get_path(recording)}/speech", json={"start_s": 4, "end_s": 4.5}
        ):
            self.muted_ids.add(self.recording_ids[recording])
            if undo:
                self.owner.patch(f"/speech/{speech['id']}", cleared=True)
                self.assert_exports_unchanged()

    @rule(recording=recordings, undo=st.booleans())
    def toggle_trash(self, recording, undo):
        recording_id = self.recording_ids[recording]
        if was_live := recording_id not in self.trash_ids:
            self.trash_ids[recording_id] = self.owner.post(f"{self.project}/bin", recording_ids=[recording_id])["id"]
        if undo or not was_live:
            self.owner.post(f"/bin/{self.trash_ids.pop(recording_id)}/restore")
            self.server.run_jobs()
            if was_live:
                self.assert_exports_unchanged()

    @invariant()
    def compare_consumers_with_model(self):
        self.exports = consumers.read_exports(self.owner, self.project_id)
        names = {id_: name for name, id_ in self.label_ids.items() if id_ in self.model.list_roots()}
        windows = {
            (recording_id, start_s): WindowModel(self.model, recording_id, start_s, start_s + 3)
            for recording_id in self.recording_ids
            if recording_id not in self.trash_ids
            for start_s in WINDOW_STARTS_S
        }
        consumers.assert_exports_agree(self.exports, windows, names)
        consumers.assert_absences_are_supported(self.exports, windows, names)
        consumers.assert_pages_agree(self.owner, self.project_id, windows, names)
        consumers.assert_aggregates_agree(self.server, self.project_id, windows, names, self.muted_ids)


def run_machine(server, *, example_count, step_count):
    """`CALLBOX_TEST_SEED` chooses other sequences. Shrinking would take hours, so a failure prints all of its steps."""
    team = {name: server.create_user(name) for name in ROLES}
    options = settings(
        max_examples=example_count,
        stateful_step_count=step_count,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    factory = seed(int(os.environ.get("CALLBOX_TEST_SEED", "0")))(lambda: TeamMachine(server, team))
    run_state_machine_as_test(factory, settings=options)


def test_every_consumer_agrees_with_the_model(any_server):
    run_machine(any_server, example_count=6, step_count=30)


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_every_consumer_agrees_with_the_model_over_long_histories(any_server):
    run_machine(any_server, example_count=60, step_count=60)
