"""Saved work: decisions, settings and designs, in one SQLite file in the user's data folder."""

from peaklens_core.workspace.database import WorkspaceError, local_user
from peaklens_core.workspace.design_choices import Design
from peaklens_core.workspace.saved_work import Change, Entry, SavedWork
from peaklens_core.workspace.workspace import RecentPlate, Workspace

__all__ = [
    "Change",
    "Design",
    "Entry",
    "RecentPlate",
    "SavedWork",
    "Workspace",
    "WorkspaceError",
    "local_user",
]
