"""Starting quickly."""

import gc
import importlib


def import_engine(*more: str) -> None:
    """Import the run loop, and any `more` modules, out of the cycle collector's sight. It saves a third of a small job.

    Call it before any of the user's code runs. What is frozen may never be finalised, so their files would not close.
    """
    if not gc.get_freeze_count():
        gc.disable()
        try:
            for module in ("acebandits.simulation.simulate", *more):
                importlib.import_module(module)
        finally:
            gc.freeze()
            gc.set_threshold(50_000)  # Later imports hold no garbage either.
            gc.enable()
