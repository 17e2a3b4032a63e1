"""CUDA graphs built by hand. Each kernel node is told from the others by its count of blocks."""

from cuda import Kernels, main, words


class Builder(Kernels):
    def __init__(self, cu, image):
        cu.enter()
        super().__init__(cu, image)
        self.nodes = []

    def adder(self, blocks):
        return self.node("add_to_total", blocks, offset=blocks)

    def graph(self, *parts):
        """A part is a count of blocks, or a list of parts for a child graph."""
        cu = self.driver
        graph, nodes = cu.make("cuGraphCreate", 0), []
        for part in parts:
            after = [words(*nodes[-1:]), len(nodes[-1:])]
            if isinstance(part, list):
                nodes.append(cu.make("cuGraphAddChildGraphNode", graph, *after, self.graph(*part)))
            else:
                parameters = words(*self.adder(part))
                nodes.append(cu.make(cu.newest("cuGraphAddKernelNode"), graph, *after, parameters))
        self.nodes = nodes
        return graph

    def executable(self, *parts):
        return self.instantiate(self.graph(*parts))

    def instantiate(self, graph):
        return self.driver.make(self.driver.newest("cuGraphInstantiate"), graph, 0, 0, 0)


def instantiated(cu, image, symbol):
    builder = Builder(cu, image)
    graph = builder.graph(1, [2, [3]], 4)
    more = [words(0, 0, 0, 0)] if "Params" in symbol else [0] if "Flags" in symbol else [0, 0, 0]
    executable = cu.make(symbol, graph, *more)
    cu.cuGraphDestroy(graph)
    cu.cuGraphLaunch(executable, 0)
    cu.cuCtxSynchronize()
    cu.cuGraphLaunch(executable, cu.make("cuStreamCreate", 1))
    builder.show_total()


def changed(cu, image, symbol):
    builder = Builder(cu, image)
    executable = builder.executable(1, [2], 3)
    first, child, _ = builder.nodes
    cu.cuGraphLaunch(executable, 0)
    if "Update" in symbol:
        arguments = [builder.graph(4, [5], 6), words(0, 0, 0), words(0)]
    elif "Child" in symbol:
        arguments = [child, builder.graph(5)]
    elif "Enabled" in symbol:
        arguments = [first, 0]
    else:
        kind = [] if "Kernel" in symbol else [0, 0]
        arguments = [first, words(*kind, *builder.adder(4))]
    getattr(cu, symbol)(executable, *arguments)
    cu.cuGraphLaunch(executable, 0)
    builder.show_total()


def changed_host_node(cu, image):
    """Its data goes from 1 to 2."""
    builder = Builder(cu, image)
    graph = builder.graph(1)
    node = cu.make("cuGraphAddHostNode", graph, words(*builder.nodes), 1, words(0, 1))
    executable = builder.instantiate(graph)
    cu.cuGraphLaunch(executable, 0)
    cu.cuGraphExecHostNodeSetParams(executable, node, words(0, 2))
    cu.cuGraphLaunch(executable, 0)
    builder.show_total()


def refused_update(cu, image):
    builder = Builder(cu, image)
    executable = builder.executable(1, 2)
    print(cu.result("cuGraphExecUpdate_v2", executable, builder.graph(3), words(0, 0, 0)))
    cu.cuGraphLaunch(executable, 0)
    builder.show_total()


def one_after_another(cu, image):
    """Each is destroyed while it may still run, and the next gets its handle."""
    builder = Builder(cu, image)
    for blocks in range(1, 6):
        executable = builder.executable(blocks)
        cu.cuGraphLaunch(executable, 0)
        cu.cuGraphExecDestroy(executable)
    builder.show_total()


main(globals())
