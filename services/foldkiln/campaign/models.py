"""The five models that a refinement returns."""

import numpy as np

from foldkiln.campaign.choice import EXCELLENT_PLDDT, NOISE_NM, large_ca_moves, repacking_nm, trusted_ca_move
from foldkiln.campaign.model_files import Finished
from foldkiln.campaign.start import Start
from foldkiln.structure.average import Mean, rebuilt
from foldkiln.structure.residues import CA
from foldkiln.structure.stereochemistry import d_residues

# Nearer than this to a ligand's atom, a residue that has moved is in its way.
_CROWDING_NM = 0.35


def five_models(start: Start, weighted: Mean, even: Mean) -> tuple[list[Finished], list[str]]:
    """The recommended model first, and notes for the user."""
    sound, kept, _ = start.sound
    errors_nm, held = start.in_pool.error_nm[kept], start.held[kept]
    full = weighted.move_nm[:, CA]
    trusted, large = np.zeros_like(full), np.zeros_like(full)
    if (free := ~np.isnan(full[:, 0]) & ~held).any():
        trusted[free] = trusted_ca_move(sound.ca[free], full[free])
        large[free] = large_ca_moves(sound.ca[free], full[free])
    # Mobile residues are less certain than their static signals say.
    spread_nm = np.where(held, np.nan, even.spread_nm[:, CA] + 0.01)
    if not np.isnan(spread_nm).all():
        errors_nm = errors_nm * np.nan_to_num(np.sqrt(spread_nm / np.nanmedian(spread_nm)), nan=1)

    plddt = start.alone.plddt
    reason = f"its pLDDT is {100 * plddt:.0f}, and MD seldom improves such a model" if plddt >= EXCELLENT_PLDDT else ""
    if repacking_nm(sound.ca[free], full[free]) < NOISE_NM:
        reason = "the simulation repacked the core by no more than its own noise"
    repaired = Finished(sound, errors_nm, "the start, repaired")
    models, notes = [], []
    if reason:
        notes.append(f"No gain is expected: {reason}. refined_1.pdb is the start.")
        intact = not start.given.missing.any() and not d_residues(start.given.xyz).any()
        models.append(Finished(start.given, start.in_pool.error_nm, "the start") if intact else repaired)

    candidates = [
        ("the trusted share of the move to the weighted mean", weighted, trusted),
        ("the weighted mean, with small moves damped", weighted, large),
        ("the weighted mean", weighted, full),
        ("80% of the way to the mean of all frames", even, 0.8 * even.move_nm[:, CA]),
        ("130% of the way to the weighted mean", weighted, 1.3 * full),
    ]
    # The start, if it is returned, takes the first one's place.
    for origin, mean, ca_move_nm in candidates[len(models) :]:
        # Each residue keeps the mean's shape, wherever its Cα goes.
        move_nm = mean.move_nm + (ca_move_nm - mean.move_nm[:, CA])[:, None]
        pinned = held | start.ligands.near(sound.xyz + move_nm, _CROWDING_NM)
        if model := rebuilt(sound, move_nm, mean.spread_nm, pinned):
            models.append(Finished(model, errors_nm, origin))
    if (lost := len(candidates) - len(models)) > 0:
        notes.append(f"{lost} of the averages could not be given sound geometry; the repaired start takes their place.")
    return models + [repaired] * lost, notes
