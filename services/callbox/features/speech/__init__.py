"""Speech screening, muting and moderation: who may hear which span."""
