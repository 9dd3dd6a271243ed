"""Find the answers that come from random draws, and so estimate a model's quality. Only workers import this."""

import numpy as np
from jaxtyping import Bool
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.labels.service import Labels
from callbox.features.queue.label_snapshots import load_shown_label_ids
from callbox.features.queue.tables import Clip, Offer
from callbox.features.queue.training_context import TrainingContext


def load_random_mask(session: Session, context: TrainingContext) -> Bool[np.ndarray, "examples labels"]:
    """Return whether the clip that first asked for each label in each example's window was a random one.

    A window can be offered again for labels that were added later, and for another reason than the first time.
    """
    project, recordings, label_ids = context.project, context.embeddings.recordings, context.columns.label_ids
    shown_ids = load_shown_label_ids(session, project.id, Labels(session, project.id))
    shown_masks = {snapshot_id: np.isin(label_ids, list(ids)) for snapshot_id, ids in shown_ids.items()}
    example_indices = {row: index for index, row in enumerate(context.training_labels.rows.tolist())}
    is_random = np.zeros(context.training_labels.weights.shape, bool)
    was_asked = np.zeros_like(is_random)
    offers = select(Clip.recording_id, Clip.window, Clip.reason, Offer.state, Offer.label_snapshot_id).join(Offer)
    offers = offers.where(Clip.project_id == project.id, Clip.space == project.space).order_by(Clip.id)
    for recording_id, window, reason, state, snapshot_id in session.execute(offers):
        if recording_id not in recordings:
            continue
        if (index := example_indices.get(recordings[recording_id].rows[window])) is not None:
            is_random[index, ~was_asked[index]] = reason == "random"
            if state == "answered":
                was_asked[index] |= True if snapshot_id is None else shown_masks[snapshot_id]
    return is_random
