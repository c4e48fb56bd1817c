"""Word mover's distance (Kusner et al., 2015): the cheapest way to turn one text into another."""

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm.vectors.search.exact import Matrix

_MOST_UNITS = 300  # up to here, an assignment is solved sooner than a linear program


def movers_distance(first: Matrix, have: Float64s, second: Matrix, want: Float64s) -> float:
    """Each text is its distinct words' vectors, and how often it has each."""
    from scipy import optimize, sparse, spatial  # slow to import

    costs = spatial.distance.cdist(first, second)
    if (units := np.lcm(int(have.sum()), int(want.sum()))) <= _MOST_UNITS:
        # Some best plan moves only whole units of mass.
        for axis, counts in enumerate((have, want)):
            costs = np.repeat(costs, (counts * units // counts.sum()).astype(int), axis)
        return float(costs[optimize.linear_sum_assignment(costs)].mean())
    m, n = costs.shape
    leaving = sparse.kron(sparse.eye(m), np.ones((1, n)))
    arriving = sparse.kron(np.ones((1, m)), sparse.eye(n))
    masses = np.concatenate([have * want.sum(), want * have.sum()])  # whole, so they balance
    plan = optimize.linprog(costs.ravel(), A_eq=sparse.vstack([leaving, arriving]), b_eq=masses)
    return float(plan.fun / (have.sum() * want.sum()))
