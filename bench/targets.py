"""The figures that memtrace aims for."""

from .report import MIB

# Recording
MAX_SHARE_OF_HEAPTRACK_OVERHEAD = 1 / 7
MAX_SHARE_OF_RELEASE_OVERHEAD = 0.6
MAX_SHARE_OF_RELEASE_CPU = 0.5
MAX_SHARE_IN_ORDER = 0.15
MIN_IMPORT_SPEEDUP_ON_TWO_CORES = 1.7
# The cost of an event should not follow the number of threads; the quarter allows for noise.
MAX_COST_OVER_ONE_THREAD = 1.25
MAX_BYTES_PER_EVENT = 4
MAX_PROGRAM_GROWTH_BYTES = 16 * MIB
# Memory should not follow the length of a run; the quarter allows for buffers that fill late.
MAX_RECORDER_GROWTH_AT_10X = 1.25
MAX_BYTES_PER_LIVE_BLOCK = 64
MAX_PATCHED_OVER_INTERPOSED = 1.15
MAX_PATCHED_START_SECONDS = 0.1

# Python
MAX_SHARE_OF_MEMRAY_OVERHEAD = 1 / 4
MAX_SHARE_OF_PLAIN_MEMRAY_OVERHEAD = 1
MIN_SPEEDUP_OVER_MEMRAY_STATS = 20

# Queries
MIN_SEEK_SPEEDUP = 50
MAX_SEEK_SLOWDOWN_AT_10X = 2
MIN_SEARCH_SPEEDUP = 5
MAX_SCRUB_STEP_MS = 16
MAX_QUERY_PEAK_BYTES = 256 * MIB
MAX_TRIM_OVER_COPY = 2
MAX_SEEKS_PER_REPORT = 3
# Ten times the input should take ten times as long; the rest allows for the CPU's caches.
MAX_SLOWDOWN_OVER_LINEAR = 1.3

# The API and legacy files
# The same path should cost the same; the twentieth allows for noise.
MAX_CUSTOM_HEAP_OVER_MALLOC = 1.05
MIN_IMPORTED_EVENTS_PER_SECOND = 5_000_000

# The collector
MAX_REMOTE_OVER_LOCAL = 2
MAX_WIRE_BYTES_PER_EVENT = 12

# Snapshots
MIN_SPEEDUP_OVER_MEMCHECK = 5
MAX_TYPING_OVER_RETAINED = 2
MIN_TYPED_SHARE = 0.95

# Sampling at 512 KiB, and a pause
MAX_SAMPLED_SLOWDOWN = 1.03

# Windows
MIN_SPEEDUP_OVER_SYSTEM_BACKTRACE = 10

# Replay: the predicted peak against the real one
MAX_REPLAY_ERROR = 0.10
