"""Lets formulas be pickled, which CasADi refuses outside a context of its own.

A formula travels as a CasADi function together with a stand-in for each of its symbols. A pickle
holds each stand-in once, so all the formulas in one pickle share their symbols again when loaded.
"""

import copyreg
import weakref
from typing import Any

import casadi


class _StandIn:
    """Takes a symbol's place in a pickle, and loads as a new symbol of the same name."""

    def __init__(self, symbol: casadi.SX) -> None:
        self.symbol = symbol  # held, so that no other symbol gets its hash meanwhile

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_symbol, (self.symbol.name(),)


# By the symbol's hash. A pickler keeps what it has written alive until it is done.
_stand_ins: weakref.WeakValueDictionary[int, _StandIn] = weakref.WeakValueDictionary()


def allow_pickling() -> None:
    """Tell `pickle` how to write CasADi's scalar graphs."""
    copyreg.pickle(casadi.SX, _reduced)


def _reduced(formula: casadi.SX) -> tuple[Any, ...]:
    symbols = casadi.symvar(formula)
    function = casadi.Function("pickled", [casadi.vertcat(casadi.SX(0, 1), *symbols)], [formula])
    stand_ins = [_stand_ins.setdefault(x.element_hash(), _StandIn(x)) for x in symbols]
    return _rebuilt, (function, stand_ins)


def _new_symbol(name: str) -> casadi.SX:
    return casadi.SX.sym(name)


def _rebuilt(function: casadi.Function, symbols: list[casadi.SX]) -> casadi.SX:
    return function(casadi.vertcat(casadi.SX(0, 1), *symbols))
