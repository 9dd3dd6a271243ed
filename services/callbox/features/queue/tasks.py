"""The job that retrains the classifier and refills the queue."""

from functools import lru_cache, partial

import numpy as np
from jaxtyping import Bool, Float
from sqlalchemy import func, insert, null, select
from sqlalchemy.orm import Session

from callbox.features.annotations.resolution.window_states import LabelIndex
from callbox.features.embeddings.matrix import ProjectEmbeddings
from callbox.features.labels.service import Labels
from callbox.features.projects.change_events import ANSWERS_PER_ROUND, TRAIN, lock_project
from callbox.features.projects.model_versions import CLASSIFIER
from callbox.features.projects.tables import Member, ModelVersion, Project
from callbox.features.queue import plans
from callbox.features.queue.candidates import build_blocking_condition, find_eligible_windows
from callbox.features.queue.tables import Clip, Offer, StoredQueuePlan
from callbox.features.queue.time_limits import has_time_limits
from callbox.features.queue.training_context import TrainingContext, load_training_context, locate_windows
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_muted_spans
from callbox.jobs.leases import JobContext
from callbox.jobs.queue import get_last_done_job
from callbox.learning.classifiers import training
from callbox.learning.classifiers.model import TrainingLabels, pack_arrays
from callbox.learning.strategies import selection
from callbox.learning.strategies.names import MIN_SUGGESTION_SCORE, RANDOM_EVERY

# More than one round, so that users can keep answering during the next training.
CLIPS_PER_REFILL = 2 * ANSWERS_PER_ROUND
_MAX_CLIPS_PER_REFILL = 400
# About a minute of answers, which is how long a large project's training can take on a busy server.
_CLIPS_PER_PERSON = 8
_MAX_SUGGESTIONS = 5


def train_and_refill_queue(context: JobContext) -> None:
    with context.backend.read() as session:
        plan = plans.load_plan(session, context.project_id)
    training_context = load_training_context(context)
    project, embeddings, columns, training_labels = (
        training_context.project,
        training_context.embeddings,
        training_context.columns,
        training_context.training_labels,
    )
    if not embeddings.recordings or not columns.label_ids:
        return
    focus = plans.get_focus_mask(plan, columns)
    with context.backend.read() as session:
        candidates = _find_candidate_rows(session, training_context, plan, focus)
        count = _compute_refill_size(session, project)

    seed = project.revision
    examples, unlabelled = training.sample_training_examples(training_labels, seed=seed), embeddings.live.copy()
    unlabelled[training_labels.rows] = False
    model = training.train_classifier(
        embeddings.vectors, examples, live=unlabelled, prior=training_context.prior, seed=seed
    )
    picks = selection.select_windows(
        plan.strategy,
        embeddings.vectors,
        model,
        training_labels,
        candidates=candidates,
        count=count,
        seed=seed,
        focus=focus,
        random_every=RANDOM_EVERY,
    )
    scores = model.predict_probabilities(embeddings.vectors[[pick.row for pick in picks]])
    with_prior = (
        [] if training_context.prior is None else np.array(columns.label_ids)[training_context.prior.known].tolist()
    )
    version = ModelVersion(
        project_id=project.id,
        kind=CLASSIFIER,
        space=project.space,
        revision=project.revision,
        label_ids=columns.label_ids,
        parameters={
            **training.PARAMETERS,
            "strategy": plan.strategy,
            "prior_label_ids": with_prior,
            "alias_ids": {str(label_id): ids for label_id, ids in training_context.alias_ids.items()},
        },
        seed=seed,
        weights_blob=context.backend.blobs.put_bytes(model.to_bytes()),
        data_blob=context.backend.blobs.put_bytes(_serialize_training_data(embeddings, examples)),
    )

    with context.write() as session:
        lock_project(session, session.get_one(Project, project.id))
        session.add(version)
        plans.drop_waiting_clips(session, project.id)
        blocked_rows = set(_list_blocked_rows(session, training_context, plan))
        clips = [
            {
                "project_id": project.id,
                "space": project.space,
                "model_id": version.id,
                "recording_id": window.recording_id,
                "window": window.index,
                "start_s": window.start_s,
                "end_s": window.end_s,
                "reason": pick.reason,
                "reason_label_id": None if pick.label is None else columns.label_ids[pick.label],
                # Suggestions bias the answer, and random clips are used to evaluate the model.
                "scores": {} if pick.reason == "random" else _select_suggestions(row, columns),
            }
            for pick, row in zip(picks, scores, strict=True)
            if pick.row not in blocked_rows and (window := embeddings.get_window(pick.row))
        ]
        if clips:
            session.execute(insert(Clip).execution_options(render_nulls=True), clips)


def _compute_refill_size(session: Session, project: Project) -> int:
    """Return twice the number of offers since the last training began, within bounds.

    The lower bound grows with the team, whose members may all start at once after an idle cycle.
    """
    member_count = select(func.count()).where(Member.project_id == project.id, Member.role != "viewer")
    min_count = max(CLIPS_PER_REFILL, _CLIPS_PER_PERSON * session.execute(member_count).scalar_one())
    offered_count = 0
    if (previous := get_last_done_job(session, TRAIN, project_id=project.id)) and previous.started_at:
        recent_offers = select(func.count()).where(
            Offer.project_id == project.id, Offer.created_at > previous.started_at
        )
        offered_count = session.execute(recent_offers).scalar_one()
    return min(max(2 * offered_count, min_count), _MAX_CLIPS_PER_REFILL)


def _find_candidate_rows(
    session: Session, training_context: TrainingContext, plan: StoredQueuePlan, focus: Bool[np.ndarray, "labels"]
) -> Bool[np.ndarray, "rows"]:
    """Find the rows within the plan's limits that leave a label in focus unknown and were not offered for it."""
    embeddings, training_labels = training_context.embeddings, training_context.training_labels
    candidates, muted = np.zeros(len(embeddings.live), bool), load_muted_spans(session, training_context.project)
    # Most recordings have the same arguments here.
    find_windows = lru_cache(maxsize=64)(partial(find_eligible_windows, plan, embeddings.grid))
    starts = select(Recording.id, Recording.local_start if has_time_limits(plan) else null())
    for recording_id, local_start in session.execute(starts.where(plans.is_eligible_recording(plan))):
        if row_range := embeddings.recordings.get(recording_id):
            spans = tuple(muted.get(recording_id, ()))
            candidates[row_range.rows.start : row_range.rows.stop] = find_windows(
                row_range.duration_s, local_start, spans
            )
    candidates[training_labels.rows[(training_labels.weights >= 1).all(axis=1, where=focus)]] = False
    candidates[_list_blocked_rows(session, training_context, plan)] = False
    return candidates


def _list_blocked_rows(session: Session, training_context: TrainingContext, plan: StoredQueuePlan) -> list[int]:
    project, row_ranges = training_context.project, training_context.embeddings.recordings
    is_blocking = build_blocking_condition(session, plan, Labels(session, project.id))
    clips = select(Clip.recording_id, Clip.window).where(
        Clip.project_id == project.id, Clip.space == project.space, plans.has_offer(), is_blocking
    )
    return [
        row_ranges[recording].rows[window] for recording, window in session.execute(clips) if recording in row_ranges
    ]


def _select_suggestions(scores: Float[np.ndarray, "labels"], columns: LabelIndex) -> dict[str, float]:
    best = [column for column in np.argsort(-scores)[:_MAX_SUGGESTIONS] if scores[column] >= MIN_SUGGESTION_SCORE]
    return {str(columns.label_ids[column]): round(float(scores[column]), 3) for column in best}


def _serialize_training_data(embeddings: ProjectEmbeddings, training_labels: TrainingLabels) -> bytes:
    return pack_arrays(
        **locate_windows(embeddings, training_labels.rows),
        targets=training_labels.targets.astype(np.int8),
        weights=training_labels.weights.astype(np.float16),
        unreviewed=training_labels.unreviewed,
    )
