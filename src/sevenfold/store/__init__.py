"""Model files: arrays and JSON only, so that opening one executes nothing."""

from sevenfold.store.model_file import load, save

__all__ = ["load", "save"]
