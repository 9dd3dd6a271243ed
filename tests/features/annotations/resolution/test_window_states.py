"""The resolution of window states, by example and as properties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.features.annotations.resolution.window_states import (
    ABSENT,
    PRESENT,
    UNKNOWN,
    AnnotationSpan,
    DecisionSpan,
    LabelData,
    LabelIndex,
    ReviewSpan,
    compute_window_states,
)
from callbox.learning.windows import WindowGrid

WREN, ROBIN, OWL = 1, 2, 3
ANA, BO, CY = 1, 2, 3
ALL = frozenset({WREN, ROBIN, OWL})
LABELS = LabelIndex({WREN: None, ROBIN: None, OWL: None})
SIGNS = {PRESENT: "+", ABSENT: "-", UNKNOWN: "?"}


def compute_states(*records, duration_s=9, grid=None, label_index=LABELS, **options):
    grid = grid or WindowGrid()
    label_data = LabelData(
        *(
            [record for record in records if isinstance(record, kind)]
            for kind in (AnnotationSpan, ReviewSpan, DecisionSpan)
        )
    )
    return compute_window_states(
        label_data, grid.get_starts(duration_s), grid.get_ends(duration_s), label_index, **options
    )


def get_signs(*records, **options):
    """Return the Wren state of each window: + present, - absent, ? unknown."""
    return "".join(SIGNS[value] for value in compute_states(*records, **options)[:, 0])


def make_box(start_s, end_s, label=WREN, author=ANA, batch_id=1, **fields):
    return AnnotationSpan(start_s, end_s, label, author, batch_id, **fields)


def make_review(start_s=0, end_s=9, labels=ALL, author=ANA, batch_id=2, **fields):
    return ReviewSpan(start_s, end_s, frozenset(labels), author, batch_id, **fields)


@pytest.mark.parametrize(
    ("start_s", "end_s", "expected"),
    [
        (1, 2, "+--"),
        (2, 3.25, "++-"),
        (2, 3.24, "+?-"),
        (2.95, 3.05, "++-"),
        (2.96, 3.06, "?+-"),
        (0, 3, "+--"),
        (0, 9, "+++"),
        (4, 4, "-+-"),
        (3, 3, "-+-"),
        (9, 9, "--+"),
    ],
)
def test_an_event_is_present_where_enough_of_it_lies_and_unknown_where_it_only_touches(start_s, end_s, expected):
    assert get_signs(make_box(start_s, end_s), make_review()) == expected


def test_the_last_window_is_clipped_to_the_recording():
    assert get_signs(make_box(2, 3.1), make_review(0, 3.2), duration_s=3.2) == "++"
    assert get_signs(make_review(0, 3.2), duration_s=3.2) == "--"


def test_not_labelled_never_means_absent():
    assert get_signs(make_box(1, 2)) == "+??"


def test_a_clip_annotation_counts_only_in_a_window_that_holds_all_of_it():
    assert get_signs(make_box(3, 6, is_clip=True), make_review(), grid=WindowGrid(hop_s=1.5)) == "-?+?-"


def test_reviews_make_a_window_absent_together_but_not_across_a_gap():
    assert get_signs(make_review(0, 1), make_review(1, 4, author=BO), make_review(4.01, 9)) == "-?-"


def test_an_unsure_or_unlabelled_box_keeps_its_windows_unknown():
    assert (
        get_signs(
            make_box(1, 2, sure=False),
            make_box(4, 5, label=None),
            make_box(7, 8, label=OWL),
            make_review(),
        )
        == "??-"
    )


def test_a_label_added_later_is_unknown_in_earlier_reviews():
    assert compute_states(make_review(labels={WREN}))[0].tolist() == [ABSENT, UNKNOWN, UNKNOWN]


def test_a_review_of_one_channel_or_a_narrowed_band_states_no_absence_outside_it():
    assert (
        get_signs(make_review(0, 3, channel=0), make_review(3, 6, channel=1), make_review(6, 9, high_hz=4000)) == "-??"
    )
    assert get_signs(make_review(low_hz=1000, high_hz=4000), low_hz=2000, high_hz=3000) == "---"


def test_a_box_on_another_channel_is_neither_present_nor_absent():
    assert get_signs(make_box(1, 2, channel=1), make_review()) == "?--"


def test_merged_labels_are_present_with_any_alias_and_absent_only_with_all():
    merged = LabelIndex({WREN: None, ROBIN: None, OWL: WREN})
    records = make_box(1, 2, label=OWL), make_review(labels={WREN}), make_review(3, 6, labels={OWL})
    assert get_signs(*records, label_index=merged) == "+-?"


def test_a_review_made_while_seeing_a_box_endorses_it():
    assert get_signs(make_box(1, 2), make_review(author=BO)) == "+--"


def test_independent_opinions_that_differ_leave_the_window_unknown():
    assert get_signs(make_box(1, 2), make_review(author=BO, blind=True)) == "?--"
    assert get_signs(make_review(author=BO, batch_id=1), make_box(1, 2, batch_id=2)) == "?--"


def test_independent_opinions_that_agree_give_a_presence():
    assert (
        get_signs(
            make_box(1, 2),
            make_box(0, 3, author=BO, batch_id=2, is_clip=True),
            make_review(author=BO, blind=True),
        )
        == "+--"
    )


def test_nobody_differs_from_their_own_box():
    assert get_signs(make_box(1, 2), make_review(blind=True), make_box(4, 5, label=OWL, author=BO)) == "+--"


def test_a_dispute_holds_until_a_decision():
    disputed = make_box(1, 2, disputed=True), make_review()
    assert get_signs(*disputed) == "?--"
    assert get_signs(*disputed, DecisionSpan(0, 3, WREN, True, 3)) == "+--"
    assert get_signs(*disputed, DecisionSpan(0, 3, WREN, False, 3)) == "---"


def test_a_decision_settles_a_disagreement_and_the_last_one_wins():
    differing = make_box(1, 2), make_review(author=BO, blind=True)
    assert get_signs(*differing, DecisionSpan(0, 3, WREN, True, 3)) == "+--"
    assert get_signs(*differing, DecisionSpan(0, 3, WREN, True, 3), DecisionSpan(0, 3, WREN, False, 4)) == "---"
    assert get_signs(*differing, DecisionSpan(0, 3, WREN, False, 3), DecisionSpan(1, 2, WREN, True, 4)) == "+--"


def test_a_decision_on_a_box_reaches_every_window_of_the_box():
    records = make_box(2, 4, sure=False), make_review()
    assert get_signs(*records, DecisionSpan(2, 4, WREN, True, 3)) == "++-"
    assert get_signs(*records, DecisionSpan(2, 4, WREN, False, 3)) == "---"


def test_a_no_to_one_alias_of_a_merged_label_rules_out_no_other():
    merged = LabelIndex({WREN: None, ROBIN: WREN, OWL: None})
    boxes, no_robin = (
        (make_box(1, 2), make_box(1, 2, label=ROBIN, author=BO)),
        DecisionSpan(0, 3, ROBIN, False, 4),
    )
    assert get_signs(*boxes, make_review(), DecisionSpan(0, 3, WREN, True, 3), no_robin, label_index=merged) == "+--"
    assert get_signs(no_robin, label_index=merged) == "???"
    assert get_signs(no_robin, make_review(labels={WREN}), label_index=merged) == "-??"


def test_a_later_opinion_against_a_decision_opens_the_question_again():
    assert get_signs(DecisionSpan(0, 3, WREN, False, 1), make_box(1, 2, batch_id=2)) == "???"
    assert get_signs(DecisionSpan(0, 3, WREN, True, 1), make_review(author=BO, batch_id=2, blind=True)) == "?--"


def test_a_project_without_labels_has_no_columns():
    assert compute_states(make_box(1, 2, label=None), make_review(labels=()), label_index=LabelIndex({})).shape == (
        3,
        0,
    )


# Eighths of a second are exact in binary, so the plain readings below need no tolerance.
DURATION_S = 10
times = st.integers(0, 8 * DURATION_S).map(lambda eighths: eighths / 8)
spans = st.tuples(times, times).map(sorted).filter(lambda span: span[0] < span[1])
labels, authors, batch_ids = st.sampled_from(sorted(ALL)), st.sampled_from([ANA, BO, CY]), st.integers(1, 50)
annotation_spans = st.builds(
    lambda span, *rest: AnnotationSpan(*span, *rest),
    spans,
    st.none() | labels,
    authors,
    batch_ids,
    st.booleans(),
    st.booleans(),
)
review_spans = st.builds(
    lambda span, *rest: ReviewSpan(*span, *rest), spans, st.frozensets(labels), authors, batch_ids, st.booleans()
)
decision_spans = st.builds(lambda span, *rest: DecisionSpan(*span, *rest), spans, labels, st.booleans(), batch_ids)
opinions = st.lists(annotation_spans | review_spans, max_size=12)
histories = st.lists(
    annotation_spans | review_spans | decision_spans, max_size=12, unique_by=lambda record: record.batch_id
)
grids = st.sampled_from([WindowGrid(), WindowGrid(hop_s=1.5), WindowGrid(0.375, 0.375)])
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def compute_reference_state(records, start_s, end_s, label):
    """Return the state of one window and label by a slow, literal implementation of the rules."""
    touching = [
        annotation
        for annotation in records
        if isinstance(annotation, AnnotationSpan)
        and annotation.label_id in (label, None)
        and annotation.start_s < end_s
        and annotation.end_s > start_s
    ]
    reviews = [review for review in records if isinstance(review, ReviewSpan) and label in review.label_ids]

    def is_covered(candidates):
        moments = np.arange(start_s + 1 / 16, end_s, 1 / 8)
        return all(any(review.start_s < moment < review.end_s for review in candidates) for moment in moments)

    def is_present(annotation):
        overlap_s, length_s = (
            min(end_s, annotation.end_s) - max(start_s, annotation.start_s),
            annotation.end_s - annotation.start_s,
        )
        needed_s = length_s if annotation.is_clip else min(0.25, length_s / 2, (end_s - start_s) / 2)
        return annotation.sure and annotation.label_id == label and overlap_s >= needed_s

    def has_disagreement(author, since):
        author_reviews = [review for review in reviews if review.author_id == author]
        saw_it = any(
            not c.blind and c.batch_id >= since and c.start_s < end_s and c.end_s > start_s for c in author_reviews
        )
        return (
            is_covered(author_reviews) and not saw_it and all(annotation.author_id != author for annotation in touching)
        )

    if present_ids := [annotation.batch_id for annotation in touching if is_present(annotation)]:
        return UNKNOWN if any(has_disagreement(author, min(present_ids)) for author in (ANA, BO, CY)) else PRESENT
    return ABSENT if is_covered(reviews) and not touching else UNKNOWN


@seeded
@given(opinions, grids)
def test_the_function_equals_a_plain_reading_of_the_rules(records, grid):
    windows = zip(grid.get_starts(DURATION_S), grid.get_ends(DURATION_S), strict=True)
    expected = [[compute_reference_state(records, *window, label) for label in sorted(ALL)] for window in windows]
    assert compute_states(*records, duration_s=DURATION_S, grid=grid).tolist() == expected


@seeded
@given(histories, grids, st.randoms())
def test_the_order_in_which_records_are_read_does_not_matter(records, grid, random):
    shuffled = random.sample(records, len(records))
    assert np.array_equal(
        *(compute_states(*variant, duration_s=DURATION_S, grid=grid) for variant in (records, shuffled))
    )


@seeded
@given(histories, review_spans, grids)
def test_a_review_never_turns_a_present_label_into_an_absent_one(records, review, grid):
    before, after = (
        compute_states(*variant, duration_s=DURATION_S, grid=grid) for variant in (records, [*records, review])
    )
    assert not ((before == PRESENT) & (after == ABSENT)).any()


@seeded
@given(histories, st.integers(0, 3), labels, st.booleans())
def test_the_latest_decision_on_a_window_outranks_everything_before_it(records, window, label, present):
    decision = DecisionSpan(*WindowGrid().get_span(window, DURATION_S), label, present, 99)
    assert compute_states(*records, decision, duration_s=DURATION_S)[window, label - 1] == (
        PRESENT if present else ABSENT
    )


@seeded
@given(
    opinions | histories.map(lambda records: [record for record in records if not getattr(record, "present", False)]),
    grids,
)
def test_a_merged_label_is_absent_exactly_where_all_its_aliases_were(records, grid):
    apart = compute_states(*records, duration_s=DURATION_S, grid=grid)
    merged = compute_states(
        *records, duration_s=DURATION_S, grid=grid, label_index=LabelIndex({WREN: None, ROBIN: None, OWL: WREN})
    )
    assert np.array_equal(merged[:, 0] == ABSENT, (apart[:, [0, 2]] == ABSENT).all(axis=1))
    assert np.array_equal(merged[:, 1], apart[:, 1])
