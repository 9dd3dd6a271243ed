"""The audit log, reverts and the change feed."""
