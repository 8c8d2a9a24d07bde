"""Rank and refine predicted protein structures.

with foldkiln.connect() as kiln:
    ranking = kiln.rank("models/", "out/").table("ranking.tsv")
"""

from typing import TYPE_CHECKING, Any

from foldkiln.errors import FoldkilnError

if TYPE_CHECKING:
    from foldkiln.results import Campaign, Output, Ranking, Refinement, Training
    from foldkiln.session import Session, connect

__all__ = ["Campaign", "FoldkilnError", "Output", "Ranking", "Refinement", "Session", "Training", "connect"]


def __getattr__(name: str) -> Any:
    # gRPC takes longer to import than `foldkiln --help` may take in all.
    if name in __all__:
        from foldkiln import session

        return getattr(session, name)
    raise AttributeError(name)
