"""Active learning strategies, which select the windows to label next."""
