"""What exact sampling costs on a graph, and by which method."""

from spinpool_engine.analysis.chimera import Chimera, find_chimera
from spinpool_engine.analysis.elimination import find_buckets
from spinpool_engine.analysis.graph import Graph, per_graph

_ENTRIES_PER_CHIMERA_ROW = 2**16  # the table entries that take as long as one row of cells
_ENTRIES_PER_VARIABLE = 64  # and as long as one step's overhead


@per_graph
def transfer_layout(graph: Graph) -> Chimera | None:
    """The graph as a Chimera, if the transfer matrix beats elimination on it."""
    chimera, buckets = find_chimera(graph), find_buckets(graph)
    if chimera and buckets and len(chimera.qubits) * _ENTRIES_PER_CHIMERA_ROW < buckets.entries:
        return chimera
    return None


def entries_per_row(graph: Graph) -> int | None:
    """The work for one row, in table entries. None where the graph is too wide."""
    if (buckets := find_buckets(graph)) is None:
        return None
    if chimera := transfer_layout(graph):
        return len(chimera.qubits) * _ENTRIES_PER_CHIMERA_ROW
    return buckets.entries + _ENTRIES_PER_VARIABLE * graph.size
