"""Compare every consumer of the resolution with the model."""

import csv
from collections import Counter
from types import SimpleNamespace

from sqlalchemy import select

from callbox.features.annotations.tables import Annotation, Batch, Decision, LabelSet, Review
from callbox.features.projects.tables import Project
from callbox.features.queue.training_labels import WindowLabelAggregate
from callbox.features.reports.aggregates import ConfirmedEventAggregate, ReviewEffortAggregate
from tests.features.annotations.resolution.reference_model import ABSENT, PRESENT, UNKNOWN, is_covered_by, is_full_band

EXPORT_FORMATS = ("windows", "csv", "reviews", "raven")
# The weights that training gives to each state, in tenths.
TRAINING_WEIGHTS = {PRESENT: 11, ABSENT: 10, UNKNOWN: 0}


def read_stored_records(server, project_id, recording_ids):
    """Return the batches and the live annotations, reviews and decisions as stored, those in the bin too."""
    with server.backend.read() as session:

        def read_rows(query):
            return [SimpleNamespace(**row) for row in session.execute(query).mappings()]

        def read_live(table):
            query = select(table.__table__).where(table.recording_id.in_(recording_ids), ~table.deleted)
            return read_rows(query.order_by(table.id))

        label_sets = dict(session.execute(select(LabelSet.id, LabelSet.label_ids)).all())
        annotations, reviews = read_live(Annotation), read_live(Review)
        for annotation in annotations:
            del annotation.project_id
        for review in reviews:
            review.label_ids = set(label_sets[review.label_set_id])
            review.endorses = not review.blind and review.origin not in ("queue", "grid")
        batches = read_rows(select(Batch.__table__).filter_by(project_id=project_id))
        return batches, annotations, reviews, read_live(Decision)


def read_exports(person, project_id):
    path = f"/projects/{project_id}/export"
    return {name: person.http.get(path, params={"format": name}).raise_for_status().text for name in EXPORT_FORMATS}


def assert_exports_agree(exports, windows, names):
    """`windows` maps a recording id and a window start to its model, and `names` each root label id to its name."""
    actual = {
        (int(row["recording_id"]), float(row["window_start_s"])): {name: row[name] for name in names.values()}
        for row in csv.DictReader(exports["windows"].splitlines())
    }
    assert actual == {
        key: {name: window.get_state(id_) for id_, name in names.items()} for key, window in windows.items()
    }

    expected_rows = Counter(
        (
            recording_id,
            row.start_s,
            names.get(window.model.get_root(row.label_id), ""),
            window.get_status(row) == "accepted",
        )
        for (recording_id, _), window in windows.items()
        for row in window.list_rows()
    )
    rows = list(csv.DictReader(exports["csv"].splitlines()))
    assert expected_rows == Counter(
        (int(row["recording_id"]), float(row["start_s"]), row["label"], row["sure"] == "TRUE") for row in rows
    )
    assert len(exports["raven"].splitlines()) == len(rows) + 1


def assert_absences_are_supported(exports, windows, names):
    """The exported effort covers each absence, and no exported annotation of the label lies in it."""
    effort, annotations = (list(csv.DictReader(exports[name].splitlines())) for name in ("reviews", "csv"))

    def list_spans(rows, recording_id, label):
        return [
            SimpleNamespace(start_s=float(row["start_s"]), end_s=float(row["end_s"]), row=row)
            for row in rows
            if (int(row["recording_id"]), row["label"]) == (recording_id, label)
        ]

    for (recording_id, _), window in windows.items():
        for root_id, name in names.items():
            if window.get_state(root_id) != ABSENT:
                continue
            spans = list_spans(annotations, recording_id, name)
            assert not [span for span in spans if span.start_s < window.end_s and window.start_s < span.end_s]
            for part_id in window.model.list_aliases(root_id):
                support = [
                    record for record in window.reviews if part_id in record.label_ids and is_full_band(record, 0)
                ]
                support += [record for record in window.decisions if record.label_id == part_id and not record.present]
                assert is_covered_by(support, window)
            if len(window.model.list_aliases(root_id)) == 1:
                assert is_covered_by(list_spans(effort, recording_id, name), window)


def assert_pages_agree(person, project_id, windows, names):
    """The workspace's statuses, the reviewer's cases and the overview's counts."""
    statuses = {
        annotation["id"]: annotation["status"]
        for recording_id in {recording_id for recording_id, _ in windows}
        for annotation in person.items(f"/recordings/{recording_id}/annotations")
    }
    assert statuses == {
        claim.id: window.get_status(claim) for window in windows.values() for claim in window.annotations
    }

    cases = person.items(f"/projects/{project_id}/cases", limit=1000)
    assert {(case["recording_id"], case["start_s"], case["end_s"], case["label"]) for case in cases} == {
        (recording_id, start_s, end_s, names[root_id])
        for (recording_id, _), window in windows.items()
        for start_s, end_s, root_id in window.list_cases()
    }
    counts = {row["user_id"]: row["annotations"] for row in person.get(f"/projects/{project_id}/progress")["people"]}
    assert +Counter(counts) == Counter(row.author_id for window in windows.values() for row in window.list_rows())


def assert_aggregates_agree(server, project_id, windows, names, muted_ids):
    """What training and the reports read. Reports leave out muted time, so `muted_ids` are not compared there."""
    with server.backend.read() as session:
        project = session.get_one(Project, project_id)
        training = {
            (row[0], 3.0 * row[1]): row[3]
            for row in WindowLabelAggregate(session, project).load_tables()["windows"].tolist()
        }
        confirmed = ConfirmedEventAggregate(session, project).load_tables()
        settled = {id_: ReviewEffortAggregate(session, project, label_id=id_).load_tables()["settled"] for id_ in names}

    def has_span(spans, recording_id, window):
        return any(
            span["recording_id"] == recording_id and span["start_s"] < window.end_s and window.start_s < span["end_s"]
            for span in spans
        )

    for (recording_id, start_s), window in windows.items():
        for column, root_id in enumerate(names):
            state = window.get_state(root_id)
            weights = training.get((recording_id, start_s))
            assert (0 if weights is None else weights[column]) == TRAINING_WEIGHTS[state]
            if recording_id not in muted_ids:
                rows = [row for row in window.list_rows() if window.model.get_root(row.label_id) == root_id]
                is_confirmed = any(window.get_status(row) == "accepted" for row in rows)
                assert has_span(confirmed.get(str(root_id), []), recording_id, window) == is_confirmed
                assert has_span(settled[root_id], recording_id, window) == (is_confirmed or state != UNKNOWN)
