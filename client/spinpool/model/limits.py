"""The sizes past which a request is refused. `docs/reference/rest.md` explains each."""

MAX_BODY_BYTES = 384 * 2**20
MAX_JSON_BYTES = 128 * 2**20  # a number in it costs far more to read
MAX_VARIABLES = 1_000_000
MAX_EDGES = 13_000_000  # a complete graph of 5,000 spins has 12,497,500
MAX_BATCH_AXES = 2
MAX_ROWS = 100_000
# Rows times variables; broadcasting lets a small body ask for far more than it holds.
MAX_BATCH_FIELDS = 2**24
MAX_SCALED_COUPLINGS = 2**26  # an array of betas gives each its own copy of the couplings
MAX_READS = 2_000_000  # over all rows
MAX_RESULT_SPINS = 100_000_000
# Keeps every energy, and beta times every energy, far inside float64.
MAX_MAGNITUDE = 1e100
MAX_SEED = 2**63 - 1

DEFAULT_KEEP_SECONDS = 7 * 24 * 3600
MAX_KEEP_SECONDS = 90 * 24 * 3600
MAX_WAIT_SECONDS = 600
BRIEF_WAIT_SECONDS = 1.0  # a longer wait counts against its user's limit of them
# Lists and objects in a body. Each costs far more memory than the bytes that make it.
MAX_CONTAINERS = 5_000_000
MAX_LIST_ENTRIES = 2**25  # in the compact encoding, outside its arrays
# In its bit arrays. A result has room for its samples, and for the initial states and clamps that made them.
MAX_BITS = 2**28
MAX_SPIN_UPDATES = 10**15  # in a job of fixed sweeps; days of one core
