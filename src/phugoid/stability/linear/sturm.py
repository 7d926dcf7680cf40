"""Exact questions about a polynomial's roots, by Sturm's chains in whole numbers.

SymPy answers them too, but importing it takes longer than a whole stability study does.
Coefficients are listed highest power first, and zero is the empty list.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

Whole: TypeAlias = list[int]


def whole(polynomial: Sequence[Fraction | int]) -> Whole:
    """Return the least positive multiple that has whole coefficients, without leading zeros."""
    unit = math.lcm(*(a.denominator for a in polynomial))
    numbers = [int(a * unit) for a in itertools.dropwhile(lambda a: a == 0, polynomial)]
    common = math.gcd(*numbers)
    return [a // common for a in numbers]


def _divided(above: Whole, below: Whole) -> tuple[Whole, Whole]:
    """Return positive multiples of the quotient and of the remainder."""
    steps = max(len(above) - len(below) + 1, 0)
    scale = abs(below[0]) ** steps  # makes every division exact
    left, quotient = [a * scale for a in above], []
    for _ in range(steps):
        quotient.append(left[0] // below[0])
        pairs = itertools.zip_longest(left[1:], below[1:], fillvalue=0)
        left = [a - quotient[-1] * b for a, b in pairs]
    return whole(quotient), whole(left)


def chain(first: Whole, second: Whole) -> list[Whole]:
    """Return Sturm's chain. It ends in the greatest common divisor."""
    members = [first, second]
    while members[-1]:
        members.append([-a for a in _divided(*members[-2:])[1]])
    return members[:-1]


def _derivative(polynomial: Whole) -> Whole:
    return [a * (len(polynomial) - k) for k, a in enumerate(polynomial[:-1], start=1)]


def simple_factors(polynomial: Whole) -> Iterator[Whole]:
    """Yield factors without repeated roots. The first has every root, once."""
    while len(polynomial) > 1:
        repeated = chain(polynomial, _derivative(polynomial))[-1]
        yield _divided(polynomial, repeated)[0]
        polynomial = repeated


def _sign(polynomial: Whole, x: float) -> int:
    above, below = x.as_integer_ratio()
    value, power = 0, 1
    for a in polynomial:
        value, power = value * above + a * power, power * below
    return (value > 0) - (value < 0)


def _changes(values: Iterable[int]) -> int:
    return sum(a != b for a, b in itertools.pairwise(x > 0 for x in values if x))


def cauchy_index(members: Sequence[Whole]) -> int:
    """Count the zeros of a chain's first member: 1 if it rises to the sign of the second, or −1."""
    far_left = (x[0] if len(x) % 2 else -x[0] for x in members)
    return _changes(far_left) - _changes(x[0] for x in members)


def positive_roots(polynomial: Whole) -> list[float]:
    """Return the distinct roots above zero, rising, each to the last digit."""
    simple = next(simple_factors(polynomial), [1])
    members, found = chain(simple, _derivative(simple)), []

    def changes(x: float) -> int:
        return _changes(_sign(member, x) for member in members)

    # Each stretch holds as many roots, past its start, as the count of changes falls along it.
    waiting = [(x, changes(x)) for x in (2.0**1023, 2.0**-1022)]
    while len(waiting) > 1:
        (high, fewer), (low, more) = waiting[-2:]
        if more - fewer > 1 and low < (middle := _between(low, high)) < high:
            waiting.insert(-1, (middle, changes(middle)))
            continue
        waiting.pop()
        if more > fewer:
            side = _sign(simple, high)
            while side and low < (middle := _between(low, high)) < high:
                low, high = (middle, high) if _sign(simple, middle) == -side else (low, middle)
            found += [high] * (more - fewer)
    return found


def _between(low: float, high: float) -> float:
    return low + (high - low) / 2 if high < 4 * low else math.sqrt(low) * math.sqrt(high)
