"""The transportation problem, by the network simplex method on a strongly feasible tree.

See Ahuja, Magnanti and Orlin, "Network Flows", 1993, chapter 11.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libcpp.vector cimport vector


cdef enum:
    NONE = -1
    PIVOTS_PER_SIGNAL_CHECK = 1 << 12


cdef double TOLERANCE = 1e-12  # a reduced cost that counts as 0, relative to the root's arcs


cdef struct Node:
    Py_ssize_t parent, first_child, previous, next  # the last two are siblings
    Py_ssize_t depth
    int64_t flow  # between it and its parent


@cython.final
cdef class SpanningTree:
    """A feasible plan. Its nodes are the sources, then the sinks, then an artificial root.

    Arcs run from a source to a sink, from a source to the root, or from the root to a sink. The
    last kind is so costly that an optimal plan has no flow through the root. The cost of each arc
    in the tree is the sum of the potentials of its ends.
    """

    cdef:
        const double[:, ::1] costs
        Py_ssize_t sources, sinks, root
        Py_ssize_t priced  # the source whose arcs were looked at last
        double root_cost
        vector[Node] nodes
        vector[double] potentials

    def __init__(self, costs, const int64_t[::1] supplies, const int64_t[::1] demands):
        cdef Py_ssize_t node
        self.costs = costs
        self.sources, self.sinks = costs.shape
        self.root = self.sources + self.sinks
        self.root_cost = 2 * costs.max() or 1
        self.nodes.resize(self.root + 1, Node(NONE, NONE, NONE, NONE, 0, 0))
        self.potentials.resize(self.root + 1)
        for node in range(self.root):
            if node < self.sources:
                self.attach(node, self.root, supplies[node])
            else:
                self.attach(node, self.root, demands[node - self.sources])
            self.update_subtree(node)

    cdef double cost_to_parent(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t parent = self.nodes[node].parent
        if parent == self.root:
            return 0 if node < self.sources else self.root_cost
        return self.costs[min(node, parent), max(node, parent) - self.sources]

    cdef void attach(self, Py_ssize_t node, Py_ssize_t parent, int64_t flow) noexcept nogil:
        cdef Py_ssize_t sibling = self.nodes[parent].first_child
        self.nodes[node].parent = parent
        self.nodes[node].flow = flow
        self.nodes[node].previous = NONE
        self.nodes[node].next = sibling
        if sibling != NONE:
            self.nodes[sibling].previous = node
        self.nodes[parent].first_child = node

    cdef void detach(self, Py_ssize_t node) noexcept nogil:
        cdef Node old = self.nodes[node]
        if old.previous == NONE:
            self.nodes[old.parent].first_child = old.next
        else:
            self.nodes[old.previous].next = old.next
        if old.next != NONE:
            self.nodes[old.next].previous = old.previous

    cdef void update_subtree(self, Py_ssize_t top) noexcept nogil:
        """Set the depths and the potentials, each parent's before its children's."""
        cdef Py_ssize_t parent, node = top
        while True:
            parent = self.nodes[node].parent
            self.nodes[node].depth = self.nodes[parent].depth + 1
            self.potentials[node] = self.cost_to_parent(node) - self.potentials[parent]
            if self.nodes[node].first_child != NONE:
                node = self.nodes[node].first_child
                continue
            while node != top and self.nodes[node].next == NONE:
                node = self.nodes[node].parent
            if node == top:
                return
            node = self.nodes[node].next

    cdef Py_ssize_t best_sink(self, Py_ssize_t source) noexcept nogil:
        """Return the sink with the most negative reduced cost from a source, if any."""
        cdef const double* costs = &self.costs[source, 0]
        cdef const double* potentials = &self.potentials[self.sources]
        cdef double least = self.potentials[source] - TOLERANCE * self.root_cost
        cdef Py_ssize_t sink, best = NONE
        for sink in range(self.sinks):
            if costs[sink] - potentials[sink] < least:
                least = costs[sink] - potentials[sink]
                best = self.sources + sink
        return best

    cdef Py_ssize_t common_ancestor(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        while a != b:
            if self.nodes[a].depth > self.nodes[b].depth:
                a = self.nodes[a].parent
            else:
                b = self.nodes[b].parent
        return a

    cdef void send_up(self, Py_ssize_t node, Py_ssize_t apex, int64_t mass) noexcept nogil:
        while node != apex:
            self.nodes[node].flow += mass if node < self.sources else -mass
            node = self.nodes[node].parent

    cdef void pivot(self, Py_ssize_t source, Py_ssize_t sink) noexcept nogil:
        """Send all that fits round the cycle that an arc closes, and swap it for a blocking arc.

        The last such arc after the apex leaves, which rules out cycling.
        """
        cdef Py_ssize_t apex = self.common_ancestor(source, sink)
        cdef Py_ssize_t leaving = NONE, node = source
        cdef int64_t mass = 0
        while node != apex:
            if node < self.sources and (leaving == NONE or self.nodes[node].flow < mass):
                leaving, mass = node, self.nodes[node].flow
            node = self.nodes[node].parent
        node = sink
        while node != apex:
            if node >= self.sources and (leaving == NONE or self.nodes[node].flow <= mass):
                leaving, mass = node, self.nodes[node].flow
            node = self.nodes[node].parent
        self.send_up(source, apex, -mass)
        self.send_up(sink, apex, mass)
        if leaving < self.sources:
            self.move_subtree(leaving, source, sink, mass)
        else:
            self.move_subtree(leaving, sink, source, mass)

    cdef void move_subtree(
        self, Py_ssize_t old_top, Py_ssize_t top, Py_ssize_t parent, int64_t flow
    ) noexcept nogil:
        """Cut off a subtree, and hang it from `parent` by its node `top`."""
        cdef Py_ssize_t node = top
        cdef Node old
        while parent != old_top:
            old = self.nodes[node]
            self.detach(node)
            self.attach(node, parent, flow)
            parent, node, flow = node, old.parent, old.flow
        self.update_subtree(top)

    cdef bint improve(self, Py_ssize_t pivots) noexcept nogil:
        """Make up to so many pivots. Return whether the plan is optimal."""
        cdef Py_ssize_t sink, without_pivot = 0
        while pivots and without_pivot < self.sources:
            self.priced = (self.priced + 1) % self.sources
            sink = self.best_sink(self.priced)
            if sink == NONE:
                without_pivot += 1
            else:
                self.pivot(self.priced, sink)
                pivots -= 1
                without_pivot = 0
        return without_pivot == self.sources


def least_cost(costs, supplies, demands):
    """Return the cost of the cheapest plan.

    Costs are finite and not negative. Masses are positive, and their two totals are equal.
    """
    cdef SpanningTree tree = SpanningTree(costs, supplies, demands)
    cdef bint is_optimal = False
    cdef double total = 0
    cdef Py_ssize_t node
    while not is_optimal:
        with nogil:
            is_optimal = tree.improve(PIVOTS_PER_SIGNAL_CHECK)
        PyErr_CheckSignals()
    for node in range(tree.root):
        total += tree.nodes[node].flow * tree.cost_to_parent(node)
    return total
