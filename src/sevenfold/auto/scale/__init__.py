"""The main job on a table that is larger than memory."""
