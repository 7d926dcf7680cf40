"""Coefficients of the classical methods.

Tables and equations are those of Gorbatenko, Makashov, Polushkin and Sheftel, Calculation and
Analysis of Aircraft Motion (1971), section 4.1. `kutta3`, `ralston3` and `gill_conjugate` are the
standard methods of those names, and not certainly the ones printed there.
"""

import math
from dataclasses import replace

from phugoid.engine.methods.base import Method
from phugoid.engine.methods.formulas import Formula
from phugoid.engine.methods.multistep import MidpointWithHistory, Multistep
from phugoid.engine.methods.nystrom import Nystrom
from phugoid.engine.methods.runge_kutta import Tableau


def _gill(name: str, root: float) -> Tableau:
    a = [[], [1 / 2], [root - 1 / 2, 1 - root], [0, -root, 1 + root]]
    return Tableau(name=name, order=4, a=a, b=[1 / 6, (1 - root) / 3, (1 + root) / 3, 1 / 6])


def _adams(denominator: int, new: int, earlier: list[int]) -> Formula:
    """Make a formula from the numerators of its weights: of the new rate, then newest first."""
    return Formula(beta_new=new / denominator, beta=[weight / denominator for weight in earlier])


# fmt: off
# Table 4.9.
EULER = Tableau(name="euler", order=1, a=[[]], b=[1])
MIDPOINT = Tableau(name="midpoint", order=2, a=[[], [1/2]], b=[0, 1])
RK4 = Tableau(name="rk4", order=4, a=[[], [1/2], [0, 1/2], [0, 0, 1]], b=[1/6, 1/3, 1/3, 1/6])
_TABLEAUS = (
    EULER,
    MIDPOINT,
    Tableau(name="heun2", order=2, a=[[], [1]], b=[1/2, 1/2]),
    Tableau(name="ralston2", order=2, a=[[], [2/3]], b=[1/4, 3/4]),
    Tableau(name="heun3", order=3, a=[[], [1/3], [0, 2/3]], b=[1/4, 0, 3/4]),
    Tableau(name="kutta3", order=3, a=[[], [1/2], [-1, 2]], b=[1/6, 2/3, 1/6]),
    Tableau(name="ralston3", order=3, a=[[], [1/2], [0, 3/4]], b=[2/9, 1/3, 4/9]),
    Tableau(name="nystrom3", order=3, a=[[], [2/3], [0, 2/3]], b=[1/4, 3/8, 3/8]),
    RK4,
    Tableau(name="rk38", order=4, a=[[], [1/3], [-1/3, 1], [1, -1, 1]], b=[1/8, 3/8, 3/8, 1/8]),
    _gill("gill", math.sqrt(1/2)),
    _gill("gill_conjugate", -math.sqrt(1/2)),
    Tableau(
        name="merson", order=4,
        a=[[], [1/3], [1/6, 1/6], [1/8, 0, 3/8], [1/2, 0, -3/2, 2]],
        b=[1/6, 0, 0, 2/3, 1/6],
        error=[-1/15, 0, 3/10, -4/15, 1/30],
    ),
    Tableau(
        name="england", order=4,
        a=[[], [1/2], [1/4, 1/4], [0, -1, 2], [7/27, 10/27, 0, 1/27],
           [28/625, -1/5, 546/625, 54/625, -378/625]],
        b=[1/6, 0, 2/3, 1/6, 0, 0],
        error=[-1/8, 0, -2/3, -1/16, 27/56, 125/336],
    ),
    # Equations 4.34', 4.36 and 4.37. A weight beyond those of b is for the rate at the end.
    replace(EULER, name="euler_estimated", error=[-1/2, 1/2]),
    Tableau(name="euler_ralston", order=1, a=[[], [2/3]], b=[1, 0], error=[-3/4, 3/4]),
    Tableau(
        name="ralston_nystrom", order=2, a=[[], [2/3], [0, 2/3]], b=[1/4, 3/4, 0],
        error=[0, -3/8, 3/8],
    ),
    replace(RK4, name="rk4_estimated", error=[1, 0, -2, -2, 3]),
)

# Table 4.10. Oscillations are stable up to 2.586 radians a step, against 2.828 for RK4.
_RKN4 = Nystrom(
    name="rkn4", order=4, velocities=RK4, oscillation_fraction=2.586 / 2.828,
    a=((), (1/8,), (1/8, 0), (0, 0, 1/2)), b=(1/6, 1/6, 1/6, 0),
)

# Tables 4.2 and 4.4, by order.
_BASHFORTH = {
    1: _adams(1, 0, [1]),
    2: _adams(2, 0, [3, -1]),
    3: _adams(12, 0, [23, -16, 5]),
    4: _adams(24, 0, [55, -59, 37, -9]),
    5: _adams(720, 0, [1901, -2774, 2616, -1274, 251]),
    6: _adams(1440, 0, [4277, -7923, 9982, -7298, 2877, -475]),
}
_MOULTON = {
    1: _adams(1, 1, []),
    2: _adams(2, 1, [1]),
    3: _adams(12, 5, [8, -1]),
    4: _adams(24, 9, [19, -5, 1]),
    5: _adams(720, 251, [646, -264, 106, -19]),
    6: _adams(1440, 475, [1427, -798, 482, -173, 27]),
}

# Table 4.6.
_MILNE_PREDICTOR = Formula(alpha=[0, 0, 0, 1], beta=[8/3, -4/3, 8/3])
_MILNE_CORRECTOR = Formula(alpha=[0, 1], beta_new=1/3, beta=[4/3, 1/3])
_HAMMING_CORRECTOR = Formula(alpha=[9/8, 0, -1/8], beta_new=3/8, beta=[3/4, -3/8])
_LEAPFROG = Formula(alpha=[0, 1], beta=[2])
# fmt: on


def _pair(name: str, predictor: Formula, corrector: Formula, corrections: int = 1) -> Multistep:
    return Multistep(
        name=name, predictor=predictor, corrector=corrector, starter=RK4, corrections=corrections
    )


_ADAMS_BASHFORTH = [_pair(f"ab{k}", _BASHFORTH[k], _MOULTON[k], corrections=0) for k in _BASHFORTH]
_PAIRS = [
    *(_pair(f"abm{k}", _BASHFORTH[k], _MOULTON[k]) for k in _BASHFORTH),
    _pair("hamming", _MILNE_PREDICTOR, _HAMMING_CORRECTOR),
    _pair("milne", _MILNE_PREDICTOR, _MILNE_CORRECTOR),
    _pair("euler_pc", _LEAPFROG, _MOULTON[2]),
]
_MODIFIED_PAIRS = [
    replace(pair, name=f"{pair.name}+modifier", modifier=True)
    for pair in _PAIRS
    if pair.name in ("abm4", "hamming", "milne", "euler_pc")
]

CLASSICAL: tuple[Method, ...] = (
    *_TABLEAUS,
    MidpointWithHistory(name="midpoint+history", starter=MIDPOINT),  # equation 4.35'
    _RKN4,
    *_ADAMS_BASHFORTH,
    *_PAIRS,
    *_MODIFIED_PAIRS,
)
