"""The Learn tab: eight lessons that run on the same functions as the rest of the app."""

from peaklens.views.learn.tab import LearnTab

__all__ = ["LearnTab"]
