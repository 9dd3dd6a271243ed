"""The code behind each name that the jobs table stores. A stored name never changes, wherever its code moves.

Handlers are given as import paths, so that a worker imports only the ones that it runs.
"""

# Called as `handler(context, **job.args)`.
JOB_HANDLERS = {
    "annotations.refresh_summaries": "callbox.features.aggregates.tasks.refresh_aggregates",
    "annotations.summarise": "callbox.features.aggregates.tasks.compute_aggregate",
    "detections.detect": "callbox.features.detections.tasks.run_detection",
    "detections.export": "callbox.features.detections.tasks.export_detector_model",
    "detections.search": "callbox.features.search.tasks.run_search",
    "maps.place": "callbox.features.maps.tasks.compute_project_map",
    "maps.pretrain": "callbox.features.maps.training.tasks.pretrain_map",
    "maps.propose": "callbox.features.proposals.tasks.compute_proposal_candidates",
    "maps.refresh": "callbox.features.maps.training.tasks.refresh_map",
    "maps.train": "callbox.features.maps.training.tasks.train_map",
    "operations.clean_up": "callbox.features.operations.tasks.clean_up",
    "projects.install_birdnet": "callbox.features.projects.birdnet.tasks.install_birdnet",
    "queue.assess": "callbox.features.queue.learning.tasks.assess_labels",
    "queue.replay": "callbox.features.queue.learning.tasks.run_replay",
    "queue.train": "callbox.features.queue.tasks.train_and_refill_queue",
    "recordings.embed": "callbox.features.embeddings.tasks.embed_recording",
    "recordings.resume_embedding": "callbox.features.embeddings.tasks.resume_embedding",
    "recordings.scan": "callbox.features.recordings.tasks.scan_directory",
    "recordings.summarise": "callbox.features.media.tasks.compute_overview",
    "teams.freeze": "callbox.features.snapshots.tasks.build_snapshot_archive",
    "teams.screen_voices": "callbox.features.speech.tasks.screen_voices",
}
# Called as `handler(session, error_message, **job.args)` when a job has failed for the last time.
FAILURE_HANDLERS = {"recordings.embed": "callbox.features.embeddings.tasks.mark_embedding_failed"}
# By the `name` argument of the job "annotations.summarise".
AGGREGATE_CLASSES = {
    "agreement": "callbox.features.adjudication.agreement.AgreementAggregate",
    "annotated_map_points": "callbox.features.maps.points.LabelledPointAggregate",
    "cases": "callbox.features.adjudication.service.DisagreementAggregate",
    "confirmed_events": "callbox.features.reports.aggregates.ConfirmedEventAggregate",
    "progress": "callbox.features.annotations.progress_aggregate.ProgressAggregate",
    "review_effort": "callbox.features.reports.aggregates.ReviewEffortAggregate",
    "training_windows": "callbox.features.queue.training_labels.WindowLabelAggregate",
    "unrejected_detections": "callbox.features.reports.aggregates.UnrejectedDetectionAggregate",
}
