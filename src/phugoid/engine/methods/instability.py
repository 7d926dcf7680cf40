"""Watches a fixed step for instability, which error control would otherwise prevent.

What a step gets wrong shows in its defect: how far it departs from the trapezoidal rule. An
unstable mode soon makes up most of that defect, so products of the exact Jacobian with it give the
mode's root. Two things then end the run:

- The method, tried on that root alone, has by now amplified a motion that does not itself grow.
- The steps contradict their own rates, and keep doing so. A nonlinear motion can settle like this
  on a false steady state, such as a wrong rate of descent, around which the method is stable.

A root is always multiplied by the step, and is held as a column of its real and imaginary parts.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi
from casadi import SX, fabs, fmax, fmin, if_else, logic_and, logic_not, logic_or, sqrt, sumsqr

from phugoid.engine.methods.base import TINY, RateFormulas, StepResult, StepStart, Variant, largest
from phugoid.engine.methods.linear import blocks_of
from phugoid.engine.methods.multistep import Starter

UNSTABLE_ERROR = 2e300
"""The error of a step that proves unstable. At a fixed step the driver passes any up to 1e300."""

# The squared fraction of the products that one real root may leave unexplained...
_ONE_ROOT_MISFIT = 1e-3
# ...and that two roots may.
_TWO_ROOT_MISFIT = 0.1
# Two roots can fit by chance, but not to within this squared fraction in successive steps.
_SAME_ROOT = 0.1

# Amplification by this factor is fatal...
_FATAL_GROWTH = 2.0
# ...but a method with memory can swell for a few steps while it is stable.
_FATAL_GROWTH_WITH_MEMORY = 4.0
# Below this damping ratio a mode is a rotation, which all low orders amplify a little...
_LEAST_DAMPING = 3e-3
# ...and that known drift counts as instability only above this gain in one step.
_DRIFT_GAIN = 1.05
# No explicit step follows a motion that grows by this exponent within it.
_FATAL_EXPONENT = 10.0

# Steps contradict their rates if their defect is this fraction of their motion...
_CONTRADICTION = 0.6
# ...and this fraction of the states' sizes...
_NOTICEABLE = 1e-3
# ...and a root is this long, and so can be the cause. A rate that jumps back and forth has none.
_LEAST_ROOT = 0.25
# That is judged over blocks of this many steps...
_BLOCK_STEPS = 4
# ...and is fatal if this fraction of the defect remains in the next block.
_FADING = 0.95

# From this order on, steps can be right and yet far from the trapezoidal rule...
_HIGH_ORDER = 5
# ...so they are excused if their own estimate is below this fraction of the defect...
_EXCUSED = 0.03
# ...unless they have reached this fraction of their limit of stability.
_NEAR_LIMIT = 0.8


class _WatchMemory(NamedTuple):
    """What is kept from step to step, after the method's own memory. All of it starts at zero."""

    sizes: SX  # the largest magnitude of each state so far
    root: SX  # as found in the last step
    trial: SX  # the state and the memory of the method on that root alone, scaled to unit length
    growth: SX  # the factor by which that trial has been amplified
    sums: SX  # of the steps, defects, motions and squared roots in this block
    last_defect: SX  # of the block before, if it contradicted its rates


@dataclass(frozen=True)
class StabilityWatch(Variant):
    """A method at a fixed step. Its error is 0, or `UNSTABLE_ERROR` once it proves unstable."""

    def _memory_lengths(self, states: int) -> list[int]:
        """Return the length of the method's own memory, then of each field of `_WatchMemory`."""
        lengths = _WatchMemory(
            sizes=states,
            root=2,
            trial=2 + self.method.memory_size(2),
            growth=1,
            sums=4,
            last_defect=1,
        )
        return [self.method.memory_size(states), *lengths]

    def memory_size(self, states: int) -> int:
        return sum(self._memory_lengths(states))

    def step(self, start: StepStart) -> StepResult:
        offsets = [0, *itertools.accumulate(self._memory_lengths(start.state.numel()))]
        own_memory, *kept = casadi.vertsplit(start.memory, offsets)
        old = _WatchMemory(*kept)
        step = self.method.step(replace(start, memory=own_memory))
        watched = _states_fed_back(start.formulas)
        if not watched:
            return replace(step, error=SX(0), memory=casadi.vertcat(step.memory, *old))

        # Each state is measured against its largest size so far, plus its tolerance.
        sizes = fmax(old.sizes, fmax(fabs(start.state), fabs(step.end)))
        weights = start.weights(step.end)
        scales = (weights / (1 + sizes * weights))[watched]
        defect = (step.end - start.state - start.size * (start.rate + step.end_rate) / 2)[watched]

        # The first test: does the method amplify the mode that makes up the defect?
        products = _jacobian_products(start, step, watched, defect)
        root, certain = _leading_root([scales * product for product in products])
        repeated = sumsqr(root - old.root) < _SAME_ROOT * sumsqr(root)
        trusted = if_else(logic_or(certain, repeated), root, 0)
        trial, growth, amplified = self._amplification(trusted, old)

        # The second: do the steps keep contradicting their rates?
        speeds = (fabs(start.rate) + fabs(step.end_rate))[watched] / 2
        motion = fabs(start.size) * largest(scales * speeds)
        relative_defect = largest(scales * defect)
        if self.order >= _HIGH_ORDER and self.error_power:
            accurate = step.error < _EXCUSED * largest(weights[watched] * defect)
            within = root[0] > -_NEAR_LIMIT * self.stability_limit
            oscillates = fabs(root[1]) > fabs(root[0])  # the first test judges these
            excused = logic_and(logic_or(accurate, oscillates), within)
            relative_defect = if_else(excused, 0, relative_defect)
            # So far out, a state that flips about its rest has rates far larger than its defect.
            motion = if_else(within, motion, 2 * motion / self.stability_limit)
        sums = old.sums + casadi.vertcat(1, relative_defect, motion, sumsqr(root))
        sums, last_defect, persists = _contradiction(sums, old.last_defect)

        new = _WatchMemory(sizes, root, trial, growth, sums, last_defect)
        error = if_else(logic_or(amplified, persists), UNSTABLE_ERROR, 0)
        return replace(step, error=error, memory=casadi.vertcat(step.memory, *new))

    def _amplification(self, root: SX, old: _WatchMemory) -> tuple[SX, SX, SX]:
        """Step the mode alone. Return its state, its growth so far, and whether that is fatal."""
        state = if_else(sumsqr(old.trial[:2]) > TINY, old.trial[:2], SX([1, 0]))
        memory = old.trial[2:, 0]
        step = self.method.step_mode(root[0], root[1], state, memory)
        before = casadi.vertcat(state, memory)
        after = casadi.vertcat(step.end, step.memory)
        if isinstance(self.method, Starter):  # filling the memory is not growth
            gain = sqrt(sumsqr(step.end) / sumsqr(state))
        else:
            gain = sqrt(sumsqr(after) / sumsqr(before))
        gain = gain * casadi.exp(-fmax(root[0], 0))  # nor is that of the motion itself
        damped = root[0] < -_LEAST_DAMPING * fabs(root[1])
        drifts = logic_and(logic_not(damped), gain < _DRIFT_GAIN)
        # Drift counts against growth, since two rotations together can pass for a damped one.
        growth = fmax(old.growth, 1) * if_else(drifts, fmin(gain, 1 / gain), gain)
        fatal_growth = _FATAL_GROWTH_WITH_MEMORY if memory.numel() else _FATAL_GROWTH
        harmless = logic_and(growth < fatal_growth, root[0] < _FATAL_EXPONENT)
        return after / sqrt(sumsqr(after) + TINY), growth, logic_not(harmless)


def _states_fed_back(formulas: RateFormulas) -> list[int]:
    """Return the states that act on their own rates. The others only add roots at zero."""
    pattern = casadi.jacobian_sparsity(formulas.rates, formulas.state)
    blocks = blocks_of(pattern)
    return [k for block in blocks for k in block if len(block) > 1 or pattern.has_nz(k, k)]


def _jacobian_products(
    start: StepStart, step: StepResult, watched: list[int], vector: SX
) -> list[SX]:
    """Multiply a vector once, twice and three times by the step times the Jacobian at its end."""
    time, state, rates = start.formulas
    direction = SX.sym("direction", len(watched))
    product = casadi.densify(casadi.jtimes(rates[watched], state[watched], direction))
    symbols = casadi.vertcat(time, state, direction)
    products = []
    for _ in range(3):
        values = casadi.vertcat(start.time + start.size, step.end, vector)
        vector = start.size * casadi.substitute(product, symbols, values)
        products.append(vector)
    return products


def _leading_root(products: list[SX]) -> tuple[SX, SX]:
    """Return the root that explains successive products, or zeros, and whether it is beyond doubt.

    One real root is tried first, then two (Prony's method). It is beyond doubt if one fits, or if
    there are no more states than the roots that were tried.
    """
    first, second, third = products
    states = first.numel()

    # One root: each product is that many times the one before.
    single = casadi.dot(first, second) / sumsqr(first)
    across = second - single * first
    one_fits = logic_and(
        sumsqr(across) < _ONE_ROOT_MISFIT * sumsqr(second),
        sumsqr(third - single * second) < _ONE_ROOT_MISFIT * sumsqr(third),
    )
    if states == 1:
        return if_else(one_fits, casadi.vertcat(single, 0), 0), SX(1)

    # Two roots p and q: third = (p + q) second - p q first.
    total = casadi.dot(third, across) / sumsqr(across)  # p + q
    along = casadi.dot(third, first) / sumsqr(first)
    two_fit = sumsqr(third - total * across - along * first) < _TWO_ROOT_MISFIT * sumsqr(third)
    discriminant = total * total / 4 + along - total * single
    spread = sqrt(fabs(discriminant))
    # Of two real roots of about one size, the decaying one is the danger.
    real = total / 2 + if_else(total < spread / 2, -spread, spread)
    of_two = if_else(discriminant < 0, casadi.vertcat(total / 2, spread), casadi.vertcat(real, 0))
    root = if_else(one_fits, casadi.vertcat(single, 0), if_else(two_fit, of_two, 0))
    certain = SX(1) if states == 2 else one_fits
    return root, certain


def _contradiction(sums: SX, last_defect: SX) -> tuple[SX, SX, SX]:
    """Close a block if it is full. Return the sums, the last defect, and whether it is fatal."""
    steps, defect, motion, roots = sums.nonzeros()
    full = steps >= _BLOCK_STEPS
    large = defect > fmax(_CONTRADICTION * motion, _BLOCK_STEPS * _NOTICEABLE)
    has_cause = roots > _BLOCK_STEPS * _LEAST_ROOT**2
    contradicts = logic_and(full, logic_and(large, has_cause))
    persists = logic_and(contradicts, logic_and(last_defect > 0, defect > _FADING * last_defect))
    closed = if_else(contradicts, defect, 0)
    return if_else(full, 0, sums), if_else(full, closed, last_defect), persists
