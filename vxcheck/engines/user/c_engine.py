"""What lib: and exec: share."""

from __future__ import annotations

from vxcheck.engines import vary
from vxcheck.engines.base import Engine, Runner
from vxcheck.formats.c_form import CGraph, c_graph
from vxcheck.ir.graph import Graph

UPGRADE = "build it again with the files that `vxcheck init headers --force` writes"


class CEngine(Engine):
    lowers = False
    variations = ("strides", "in-place")

    def prepare(self, graph: Graph) -> Runner:
        return self.runner(graph, c_graph(graph), vary.USUAL)

    def prepare_varied(self, graph: Graph, variation: vary.Variation) -> Runner:
        strides = {name: vary.strides(graph.shape(name), variation.layout) for name in variation.views}
        return self.runner(graph, c_graph(graph, strides, variation.shared), variation)

    def runner(self, graph: Graph, form: CGraph, variation: vary.Variation) -> Runner:
        raise NotImplementedError
