"""What exact sampling costs on a graph, and by which method."""

from typing import NamedTuple

from spinpool_engine.analysis.chimera import Chimera, find_chimera
from spinpool_engine.analysis.elimination import find_buckets
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.analysis.segments import Segments, find_segments
from spinpool_engine.analysis.width import MAX_ENTRIES, TooWide
from spinpool_engine.kernels.buckets import Buckets
from spinpool_engine.slices import Slices

_ENTRIES_PER_CHIMERA_ROW = 2**16  # the table entries that take as long as one row of cells
_ENTRIES_PER_VARIABLE = 64  # and as long as one step's overhead
_TIMES_RECOMPUTED = 3


class ExactMethod(NamedTuple):
    buckets: Buckets
    segments: Segments
    chimera: Chimera | None  # if the transfer matrix beats elimination
    entries_per_row: int  # the work, in table entries

    @property
    def recomputes(self) -> bool:
        return len(self.segments.starts) > 2


def _cheapest(graph: Graph, buckets: Buckets) -> ExactMethod | TooWide:
    segments = find_segments(buckets)
    if not segments or (segments.checkpoints and buckets.table_starts[-1] > MAX_ENTRIES // 2):
        return TooWide(f"its tables would need over {MAX_ENTRIES:,} entries in memory at once")
    if segments.checkpoints:
        return ExactMethod(buckets, segments, None, _TIMES_RECOMPUTED * buckets.entries)
    chimera = find_chimera(graph)
    if chimera and (entries := len(chimera.qubits) * _ENTRIES_PER_CHIMERA_ROW) < buckets.entries:
        return ExactMethod(buckets, segments, chimera, entries)
    return ExactMethod(buckets, segments, None, buckets.entries + _ENTRIES_PER_VARIABLE * graph.size)


def find_method(graph: Graph) -> Slices[ExactMethod | TooWide]:
    """The answer is kept with the graph."""
    if find_method not in graph.analyses:
        found = yield from find_buckets(graph)
        graph.analyses[find_method] = found if isinstance(found, TooWide) else _cheapest(graph, found)
    return graph.analyses[find_method]
