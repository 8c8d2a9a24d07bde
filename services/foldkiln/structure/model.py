"""The one in-memory form of a protein."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foldkiln.structure.residues import CA, EXISTS, LETTERS, C, N

# Neighbours' Cα atoms are 0.38 nm apart; across one missing residue they are at least 0.5 nm apart.
_LINKED_CA_NM = 0.45
LINKED_PEPTIDE_NM = 0.2
_FRAGMENT_GAP = 100


@dataclass(frozen=True, eq=False)
class Structure:
    """A protein's heavy atoms, one row per residue. Every residue has a Cα."""

    types: NDArray  # (n,) int64, indices into residues.NAMES
    xyz: NDArray  # (n, 14, 3) float32, nm; NaN where an atom is missing or the slot is unused
    chains: NDArray  # (n,) str
    numbers: NDArray  # (n,) int
    insertions: NDArray  # (n,) str, insertion codes
    protonation: NDArray  # (n,) str: a stated form, as Amber names it (HID, HIE, HIP, ASH, GLH, LYN), or ""
    b_factors: NDArray  # (n, 14) float32, the file's B-factor column; NaN where there is no atom

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, residues: NDArray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[residues] for field in fields(self)))

    def moved(self, xyz: NDArray) -> Self:
        return replace(self, xyz=np.ascontiguousarray(xyz, dtype=np.float32))

    @property
    def ca(self) -> NDArray:
        return self.xyz[:, CA]

    @cached_property
    def sequence(self) -> str:
        return "".join(LETTERS[kind] for kind in self.types)

    @cached_property
    def present(self) -> NDArray:
        """(n, 14): the atoms that have coordinates."""
        return ~np.isnan(self.xyz[..., 0])

    @property
    def missing(self) -> NDArray:
        """(n, 14): the atoms that the residue should have but lacks."""
        return EXISTS[self.types] & ~self.present

    @cached_property
    def linked(self) -> NDArray:
        """(n,): whether a peptide bond joins each residue to the next.

        Only geometry decides, so that numbering and chain names change nothing.
        """
        peptide_nm = np.linalg.norm(self.xyz[1:, N] - self.xyz[:-1, C], axis=1)
        ca_nm = np.linalg.norm(np.diff(self.ca, axis=0), axis=1)
        # A chain's end may lie against the next chain's start: its Cα alone proves nothing there.
        stretched = (ca_nm < _LINKED_CA_NM) & (self.chains[1:] == self.chains[:-1])
        return np.append((peptide_nm < LINKED_PEPTIDE_NM) | stretched, False)

    @cached_property
    def chain_numbers(self) -> NDArray:
        """(n,), from 0. A chain ends at a break where its name changes or the numbers start again."""
        restarts = (self.chains[1:] != self.chains[:-1]) | (self.numbers[1:] <= self.numbers[:-1])
        return np.cumsum(np.append(0, restarts & ~self.linked[:-1]))

    @property
    def fragments(self) -> NDArray:
        """(n,): the number of each residue's unbroken stretch of backbone."""
        return np.cumsum(np.append(0, ~self.linked[:-1]))

    @property
    def places(self) -> NDArray:
        """(n,): places whose differences are sequence separations. Across a break they are large."""
        return np.arange(len(self)) + _FRAGMENT_GAP * self.fragments
