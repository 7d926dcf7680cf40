"""Watches a fixed step for instability, which error control would otherwise prevent.

What a step gets wrong shows in its defect: how far it departs from the trapezoidal rule. An
unstable mode soon makes up most of that defect, so products of the exact Jacobian with it give the
mode's root. Two things then end the run:

- The method, tried on that root alone, has by now amplified a motion that does not itself grow.
- The steps contradict their own rates, and keep doing so. A nonlinear motion can settle like this
  on a false steady state, such as a wrong rate of descent, around which the method is stable.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi
from casadi import SX, fabs, fmax, if_else, logic_and, logic_not, logic_or, sqrt, sumsqr

from phugoid.engine.driver.records import FAR
from phugoid.engine.methods.base import Rates, Step, StepStart, Variant, largest
from phugoid.engine.methods.linear import blocks_of
from phugoid.engine.methods.multistep import Starter

# Squared shares: what one real root may leave unexplained, and what two roots may.
_ONE_ROOT_MISFIT, _TWO_ROOT_MISFIT = 1e-3, 0.1
# Two roots can fit by chance, but not to within this squared share in successive steps.
_SAME_ROOT = 0.1
# Fatal amplification. A method with memory can swell for a few steps while it is stable.
_FATAL_GROWTH, _FATAL_GROWTH_WITH_MEMORY = 2.0, 4.0
# Below this damping ratio a mode is a rotation, which all low orders amplify a little. That is
# their known drift, and counts as instability only above this gain in one step.
_LEAST_DAMPING, _DRIFT_GAIN = 3e-3, 1.05
# No explicit step follows a motion that grows by this exponent within it.
_FATAL_EXPONENT = 10.0
# Steps contradict their rates if their defect is this share of their motion and of the states'
# sizes, and a root is long enough to be the cause (a rate that jumps back and forth has none).
_CONTRADICTION, _NOTICEABLE, _LEAST_ROOT = 0.6, 1e-3, 0.25
# That is judged over blocks of steps, and is fatal if this share of the defect remains.
_BLOCK, _FADING = 4, 0.95
# From this order on, steps can be right and yet far from the trapezoidal rule. They are excused if
# their own estimate is below this share of the defect, unless they are this near their limit.
_HIGH_ORDER, _EXCUSED, _NEAR_LIMIT = 5, 0.03, 0.8
_TINY = 1e-150


class _Watch(NamedTuple):
    """What is kept from step to step. All of it starts at zero."""

    sizes: SX  # the largest magnitude of each state so far
    root: SX
    trial: SX  # the state and the memory of the method on that root alone
    growth: SX
    sums: SX  # of the steps, defects, motions and squared roots in this block
    last_defect: SX  # of the block before, if it contradicted its rates


@dataclass(frozen=True)
class Guarded(Variant):
    """A method at a fixed step. Its error is 0, or above `FAR` once it proves unstable."""

    def _lengths(self, states: int) -> list[int]:
        return [self.method.memory_size(states), states, 2, 2 + self.method.memory_size(2), 1, 4, 1]

    def memory_size(self, states: int) -> int:
        return sum(self._lengths(states))

    def step(self, start: StepStart) -> Step:
        lengths = self._lengths(start.state.numel())
        offsets = [sum(lengths[:k]) for k in range(len(lengths) + 1)]
        own, *kept = casadi.vertsplit(start.memory, offsets)
        step, old = self.method.step(replace(start, memory=own)), _Watch(*kept)
        if not (looped := _fed_back(start.formulas)):
            return replace(step, error=SX(0), memory=casadi.vertcat(step.memory, *kept))
        sizes = fmax(old.sizes, fmax(fabs(start.state), fabs(step.end)))
        weights = start.weights(step.end)
        scales = (weights / (1 + sizes * weights))[looped]
        defect = (step.end - start.state - start.size * (start.rate + step.end_rate) / 2)[looped]
        root, certain = _leading_root([scales * x for x in _products(start, step, looped, defect)])
        repeated = sumsqr(root - old.root) < _SAME_ROOT * sumsqr(root)
        trusted = if_else(logic_or(certain, repeated), root, 0)
        trial, growth, amplified = self._amplification(trusted, old)

        speeds = (fabs(start.rate) + fabs(step.end_rate))[looped] / 2
        motion, share = fabs(start.size) * largest(scales * speeds), largest(scales * defect)
        if self.order >= _HIGH_ORDER and self.error_power:
            accurate = step.error < _EXCUSED * largest(weights[looped] * defect)
            within = root[0] > -_NEAR_LIMIT * self.stability_limit
            swings = fabs(root[1]) > fabs(root[0])  # the trial of the mode judges these
            share = if_else(logic_and(logic_or(accurate, swings), within), 0, share)
            # So far out, a state that flips about its rest has rates far larger than its defect.
            motion = if_else(within, motion, 2 * motion / self.stability_limit)
        sums = old.sums + casadi.vertcat(1, share, motion, sumsqr(root))
        sums, last_defect, lasts = _contradiction(sums, old.last_defect)

        new = _Watch(sizes, root, trial, growth, sums, last_defect)
        error = if_else(logic_or(amplified, lasts), 2 * FAR, 0)
        return replace(step, error=error, memory=casadi.vertcat(step.memory, *new))

    def _amplification(self, root: SX, old: _Watch) -> tuple[SX, SX, SX]:
        """Step the mode alone. Return its state, its growth so far, and whether that is fatal."""
        state = if_else(sumsqr(old.trial[:2]) > _TINY, old.trial[:2], SX([1, 0]))
        memory = old.trial[2:, 0]
        step = self.method.step_mode(root[0], root[1], state, memory)
        before, after = casadi.vertcat(state, memory), casadi.vertcat(step.end, step.memory)
        counted = slice(2 if isinstance(self.method, Starter) else None)
        gain = sqrt(sumsqr(after[counted]) / sumsqr(before[counted]))
        gain = gain * casadi.exp(-fmax(root[0], 0))
        damped = root[0] < -_LEAST_DAMPING * fabs(root[1])
        drifts = logic_and(logic_not(damped), gain < _DRIFT_GAIN)
        # Drift counts against growth, since two rotations together can pass for a damped one.
        growth = fmax(old.growth, 1) * if_else(drifts, casadi.fmin(gain, 1 / gain), gain)
        fatal = _FATAL_GROWTH_WITH_MEMORY if memory.numel() else _FATAL_GROWTH
        harmless = logic_and(growth < fatal, root[0] < _FATAL_EXPONENT)
        return after / sqrt(sumsqr(after) + _TINY), growth, logic_not(harmless)


def _fed_back(formulas: Rates) -> list[int]:
    """Return the states that act on their own rates. The others only add roots at zero."""
    pattern = casadi.jacobian_sparsity(formulas.rates, formulas.state)
    blocks = blocks_of(pattern)
    return [k for block in blocks for k in block if len(block) > 1 or pattern.has_nz(k, k)]


def _products(start: StepStart, step: Step, looped: list[int], vector: SX) -> list[SX]:
    """Multiply a vector once, twice and three times by the step times the Jacobian at its end."""
    time, state, rates = start.formulas
    direction = SX.sym("direction", len(looped))
    product = casadi.densify(casadi.jtimes(rates[looped], state[looped], direction))
    symbols, products = casadi.vertcat(time, state, direction), []
    for _ in range(3):
        values = casadi.vertcat(start.time + start.size, step.end, vector)
        vector = start.size * casadi.substitute(product, symbols, values)
        products.append(vector)
    return products


def _leading_root(products: list[SX]) -> tuple[SX, SX]:
    """Return the real and imaginary parts of the root that explains successive products, or zeros.

    Also say whether it is beyond doubt. One real root is tried first, then two (Prony's method).
    """
    first, second, third = products
    single = casadi.dot(first, second) / sumsqr(first)
    across = second - single * first
    one_root = logic_and(
        sumsqr(across) < _ONE_ROOT_MISFIT * sumsqr(second),
        sumsqr(third - single * second) < _ONE_ROOT_MISFIT * sumsqr(third),
    )
    if first.numel() == 1:
        return if_else(one_root, casadi.vertcat(single, 0), 0), SX(1)
    total = casadi.dot(third, across) / sumsqr(across)  # the sum of the two roots
    along = casadi.dot(third, first) / sumsqr(first)
    misfit = sumsqr(third - total * across - along * first)
    square = total * total / 4 + along - total * single
    spread = sqrt(fabs(square))
    # Of two real roots of about one size, the decaying one is the danger.
    real = total / 2 + if_else(total < spread / 2, -spread, spread)
    pair = if_else(square < 0, casadi.vertcat(total / 2, spread), casadi.vertcat(real, 0))
    two_roots = if_else(misfit < _TWO_ROOT_MISFIT * sumsqr(third), pair, 0)
    root = if_else(one_root, casadi.vertcat(single, 0), two_roots)
    return root, SX(1) if first.numel() == 2 else one_root


def _contradiction(sums: SX, last_defect: SX) -> tuple[SX, SX, SX]:
    """Close a block if it is full. Return the sums, the last defect, and whether it is fatal."""
    steps, defect, motion, roots = sums.nonzeros()
    full = steps >= _BLOCK
    large = defect > fmax(_CONTRADICTION * motion, _BLOCK * _NOTICEABLE)
    contradicts = logic_and(full, logic_and(large, roots > _BLOCK * _LEAST_ROOT**2))
    lasts = logic_and(contradicts, logic_and(last_defect > 0, defect > _FADING * last_defect))
    closed = if_else(contradicts, defect, 0)
    return if_else(full, 0, sums), if_else(full, closed, last_defect), lasts
