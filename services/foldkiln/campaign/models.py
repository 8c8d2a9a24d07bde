"""The five models that a refinement returns."""

import numpy as np

from foldkiln.campaign.choice import EXCELLENT_PLDDT, SMALLEST_MOVE_NM, trusted_ca_move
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
    sampled = ~np.isnan(weighted.move_nm[:, CA, 0])
    full, trusted = weighted.move_nm[:, CA], np.zeros((len(sound), 3))
    trusted[sampled] = trusted_ca_move(sound.ca[sampled], full[sampled])
    trusted[held] = 0
    # Mobile residues are less certain than their static signals say.
    spread_nm = np.where(held, np.nan, even.spread_nm[:, CA] + 0.01)
    if not np.isnan(spread_nm).all():
        errors_nm = errors_nm * np.nan_to_num(np.sqrt(spread_nm / np.nanmedian(spread_nm)), nan=1)

    candidates = {
        "the weighted mean, with small moves damped": (weighted, trusted),
        "the weighted mean": (weighted, full),
        "80% of the way to the mean of all frames": (even, 0.8 * even.move_nm[:, CA]),
        "130% of the way to the weighted mean": (weighted, 1.3 * full),
        "half way to the weighted mean": (weighted, 0.5 * full),
    }
    models, notes = [], []
    for origin, (mean, ca_move_nm) in candidates.items():
        # Each residue keeps the mean's shape, wherever its Cα goes.
        move_nm = mean.move_nm + (ca_move_nm - mean.move_nm[:, CA])[:, None]
        pinned = held | start.ligands.near(sound.xyz + move_nm, _CROWDING_NM)
        if model := rebuilt(sound, move_nm, mean.spread_nm, pinned):
            models.append(Finished(model, errors_nm, origin))
    repaired = Finished(sound, errors_nm, "the start, repaired")
    if (lost := len(candidates) - len(models)) > 0:
        notes.append(f"{lost} of the averages could not be given sound geometry; the repaired start takes their place.")
        models += [repaired] * lost

    plddt = start.alone.plddt
    reason = f"its pLDDT is {100 * plddt:.0f}, and MD seldom improves such a model" if plddt >= EXCELLENT_PLDDT else ""
    if np.sqrt(np.mean(np.sum(trusted[sampled] ** 2, axis=1))) < SMALLEST_MOVE_NM:
        reason = "the simulation found no move larger than its own noise"
    if reason:
        notes.append(f"No gain is expected: {reason}. refined_1.pdb is the start.")
        intact = not start.given.missing.any() and not d_residues(start.given.xyz).any()
        models = [Finished(start.given, start.in_pool.error_nm, "the start") if intact else repaired, *models[:-1]]
    return models, notes
