"""`IntegrationTask`: a program together with the numbers to run it on."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phugoid.engine.layout import Positions
from phugoid.engine.program import KernelProgram
from phugoid.engine.system import System
from phugoid.math import FloatArray
from phugoid.model import RandomValues

_NO_POSITIONS = np.zeros(0, np.int64)
_ONE_SAMPLE_WITHOUT_INPUTS = np.zeros((1, 0))


class StepLimits(NamedTuple):
    """The options that go into the job's record, under these names."""

    fixed_step: float  # 0 under error control
    max_step: float  # infinite unless given
    max_steps: float


class SeededInput(NamedTuple):
    """Random values, which are drawn block by block: for all samples they might fill the memory."""

    positions: Positions  # in a row
    source: RandomValues
    seeds: FloatArray  # one a sample


@dataclass(frozen=True)
class IntegrationTask:
    """All that determines one run, or a sweep. It holds no addresses, so it can be pickled.

    Attributes
    ----------
    program
        The model and the methods.
    limits
        The options on the size and the number of steps.
    template
        The start of every sample's row: the other options, and the values that all samples share.
    input_positions
        Where in a row the samples differ from the template.
    inputs
        What each sample has there: a line a sample.
    tables
        Replaced table data by name: a vector if shared, else a line a sample.
    seeded
        Further inputs, which `block` draws.
    outputs_only
        Whether to evaluate the outputs at the start, and take no step.
    """

    program: KernelProgram
    limits: StepLimits
    template: FloatArray
    input_positions: Positions = field(default_factory=lambda: _NO_POSITIONS)
    inputs: FloatArray = field(default_factory=lambda: _ONE_SAMPLE_WITHOUT_INPUTS)
    tables: dict[str, FloatArray] = field(default_factory=dict)
    seeded: tuple[SeededInput, ...] = ()
    outputs_only: bool = False

    @property
    def system(self) -> System:
        """The model's equations with the control laws put in."""
        return self.program.system

    @property
    def absolute_tolerances(self) -> FloatArray:
        """The absolute tolerance of each state."""
        return self.template[self.program.layout.atol]

    def starting_inputs(self, time: float) -> FloatArray:
        """Return the values of `Equations.inputs` at the start, with formulas worked out."""
        layout = self.program.layout
        parameters = self.template[layout.parameters]
        variables = zip(self.system.variables.labels, self.template[layout.variables], strict=True)
        given = {label: value for label, value in variables if not np.isnan(value)}
        states, modes = self.system.equations.initial_values(parameters, given, time)
        return np.concatenate([states, self.template[layout.controls], parameters, modes])

    def block(self, samples: slice) -> "IntegrationTask":
        """Return the task of some of the samples, with their random values drawn."""
        tables = {name: x[samples] if x.ndim > 1 else x for name, x in self.tables.items()}
        inputs = self.inputs[samples]
        positions = self.input_positions
        for place, source, seeds in self.seeded:
            inputs = np.hstack([inputs, source.values(seeds[samples]).reshape(len(inputs), -1)])
            positions = np.concatenate([positions, place])
        return replace(self, input_positions=positions, inputs=inputs, tables=tables, seeded=())
