"""The annotation guide: instructions, label notes and pinned examples."""
