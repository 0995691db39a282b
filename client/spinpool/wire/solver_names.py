"""The names of the software solvers at `/sapi/`."""

SOFTWARE_PREFIX = "spinpool-software-"
ANNEAL_SUFFIX = "-anneal"
TOPOLOGIES = {"pegasus": [16], "zephyr": [12, 4], "chimera": [16, 16, 4]}
BOLTZMANN_SOLVERS = [SOFTWARE_PREFIX + topology for topology in TOPOLOGIES]
