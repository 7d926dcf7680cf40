"""A CasADi function as a plain list of instructions, to analyse or translate."""

from typing import Any, NamedTuple

import casadi
from casadi import SX


class Instruction(NamedTuple):
    """``detail`` is the index of an input, the value of a constant or the function called."""

    operation: int
    inputs: list[int]
    outputs: list[int]
    detail: Any


def straight_line(name: str, symbols: SX, results: SX, *, called: bool = False) -> casadi.Function:
    """Make a function in which each value is computed once and keeps its own number.

    If ``called``, graphs that use it refer to it instead of taking in a copy.
    """
    options = {"cse": True, "live_variables": False, "never_inline": called}
    return casadi.Function(name, [symbols], [casadi.densify(results)], options)


class Graph:
    """The instructions of a `straight_line` function.

    Attributes
    ----------
    makers
        The instruction that produces each value, in an order in which they can run.
    results
        The value that each entry of the result takes.
    """

    def __init__(self, function: casadi.Function) -> None:
        self.makers: dict[int, Instruction] = {}
        self.results: dict[int, int] = {}
        nodes = None
        for k in range(function.n_instructions()):
            operation, detail = function.instruction_id(k), None
            inputs, outputs = function.instruction_input(k), function.instruction_output(k)
            if operation == casadi.OP_OUTPUT:
                self.results[outputs[1]] = inputs[0]
                continue
            if operation == casadi.OP_INPUT:
                detail, inputs = inputs[1], []
            elif operation == casadi.OP_CONST:
                detail = function.instruction_constant(k)
            elif operation == casadi.OP_CALL:
                nodes = function.instructions_sx() if nodes is None else nodes
                detail = nodes[k].which_function()
            used = [value for value in outputs if value >= 0]  # a call may have spare results
            self.makers |= dict.fromkeys(used, Instruction(operation, inputs, outputs, detail))

    def callees(self) -> list[casadi.Function]:
        calls = (each.detail for each in self.makers.values() if each.operation == casadi.OP_CALL)
        return list({function.name(): function for function in calls}.values())
