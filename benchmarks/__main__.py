"""Print the figures of docs/benchmarks.md."""

import sys

from benchmarks.kernel_cache import use_cache_of_these_sources

use_cache_of_these_sources()

from benchmarks import races  # noqa: E402

races.main(sys.argv[2:])
