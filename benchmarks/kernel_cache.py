"""Numba's cache watches only a kernel's own file, so tests and benchmarks key it on them all."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parents[1]


def use_cache_of_these_sources():
    """Call before Numba is imported."""
    digest = hashlib.sha256()
    for path in sorted((ROOT / "src").rglob("*.py")):
        if b"core.jit" in (source := path.read_bytes()):
            digest.update(source)
    os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / digest.hexdigest()[:16]))
