"""A D-Wave QPU, through dwave-system."""
