"""The DC algorithm of Kanamori, Fujiwara and Takeda, for every task. In classification it minimises

    J = 1/2 |f|^2 - nu rho + (1/m) sum eta_i [rho - y_i g(x_i)]+    subject to  sum (1 - eta_i) <= mu m

over g = f + b, rho and eta. Each half step is exact, so J never rises, and eta takes finitely many values.
"""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.stop import Stop
from robust_svm_cli.solver.decomposition import SolveOptions, solve
from robust_svm_cli.solver.state import State


def dca(problem: Problem, eta: Floats, state: State, options: SolveOptions, stop: Stop) -> Solution:
    """Arrays have a row for each problem of a batch. `state` holds alpha, so a solve starts from the last."""
    while True:
        dual = problem.dual(eta)
        solve(dual, state, options, stop.running)  # the convex step: alpha for this eta
        fit = problem.evaluate(dual, state.alpha, state.gradient, state.multipliers)  # b, rho, scores and J
        new_eta = problem.update_eta(fit.scores, eta, stop.running)  # drop the floor(mu m) worst rows
        if stop(eta, new_eta, fit, state):  # in every problem eta repeats, f = 0, or a limit is reached
            return Solution(state, eta, fit, stop.settled, stop.history, stop.shuns_far)
        eta = np.where(stop.running[:, None], new_eta, eta)
