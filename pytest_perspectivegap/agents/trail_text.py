"""The old home of what is now in `steps.py`. It goes once its importers have moved."""

from .steps import Trails as Trails, explain_trails as explain_trails, numbered as numbered
