"""A CasADi function as a plain list of instructions, to analyse or translate."""

from typing import Any, NamedTuple

import casadi
from casadi import SX


class Instruction(NamedTuple):
    """One operation on numbered values."""

    operation: int  # one of CasADi's ``OP_`` codes
    inputs: list[int]  # the values that it takes
    outputs: list[int]  # those that it makes; only a call has several
    detail: Any  # the index of an input, the value of a constant or the function called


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
        nodes = None  # only calls need them, and they take a while to fetch
        for k in range(function.n_instructions()):
            operation = function.instruction_id(k)
            inputs = function.instruction_input(k)
            outputs = function.instruction_output(k)
            # CasADi gives an entry of an argument or a result as [which of them, which entry].
            if operation == casadi.OP_OUTPUT:
                self.results[outputs[1]] = inputs[0]
                continue
            detail = None
            if operation == casadi.OP_INPUT:
                detail = inputs[1]
                inputs = []
            elif operation == casadi.OP_CONST:
                detail = function.instruction_constant(k)
            elif operation == casadi.OP_CALL:
                if nodes is None:
                    nodes = function.instructions_sx()
                detail = nodes[k].which_function()
            instruction = Instruction(operation, inputs, outputs, detail)
            for value in outputs:
                if value >= 0:  # a call may have spare results
                    self.makers[value] = instruction

    def callees(self) -> list[casadi.Function]:
        """Return the functions that are called, each once."""
        calls = (each.detail for each in self.makers.values() if each.operation == casadi.OP_CALL)
        return list({function.name(): function for function in calls}.values())

    def constant_arguments(self, name: str) -> dict[int, int]:
        """Return, by position, the values that every call of a function passes alike."""
        calls = [x for x in self.makers.values() if x.operation == casadi.OP_CALL]
        passed = [call.inputs for call in calls if call.detail.name() == name]
        by_position = enumerate(zip(*passed, strict=True))
        return {position: values[0] for position, values in by_position if len(set(values)) == 1}
