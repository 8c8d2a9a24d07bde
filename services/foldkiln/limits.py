"""Limits on input. Each is above what users really bring, and input past one is refused at once."""

from foldkiln.errors import InvalidInput

MAX_MODEL_BYTES = 512 * 2**20
MAX_ARCHIVE_BYTES = 8 * 2**30
MAX_UPLOAD_BYTES = 64 * 2**30
MAX_REQUEST_BYTES = 64 * 2**20
MAX_MODELS = 10_000
MAX_TARGETS = 1000
MAX_PAGE = 200
MAX_REFINED = 100
MAX_DATASET_FILES = 10_000
MAX_FRAMES = 5_000_000
MAX_RESIDUES = 20_000
MAX_SIMULATED_RESIDUES = 5000
MAX_BOX_NM3 = 20_000
MAX_DURATION_PS = 1_000_000


def require_pool_size(count: int) -> None:
    if not 0 < count <= MAX_MODELS:
        raise InvalidInput(f"a pool needs 1 to {MAX_MODELS} models, and this has {count if count < 1 else 'more'}")
