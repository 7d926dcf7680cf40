"""`Matrices`: the numbers of a linear system, before python-control is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray
from phugoid.stability.verdicts import finite


@dataclass(frozen=True)
class Matrices:
    """The matrices of ẋ = Ax + Bu, y = Cx + Du, with the names of the signals.

    A plain record with python-control's attribute names, so every analysis here takes either.
    It may hold many conditions, along a first axis. `system` makes a python-control system.
    """

    A: FloatArray
    B: FloatArray
    C: FloatArray
    D: FloatArray
    state_labels: Sequence[str]
    input_labels: Sequence[str]
    output_labels: Sequence[str]

    def system(self, name: str | None = None) -> Any:
        """Return a `control.StateSpace` with named signals, or a list with one a condition."""
        import control

        if self.A.ndim == 3:
            return [self.condition(k).system() for k in range(len(self.A))]
        # python-control keeps the dot for naming the signals of subsystems.
        states, inputs, outputs = (
            [label.replace(".", "_") for label in labels]
            for labels in (self.state_labels, self.input_labels, self.output_labels)
        )
        signals = {"states": states, "inputs": inputs, "outputs": outputs}
        return control.ss(self.A, self.B, self.C, self.D, name=name, **signals)

    def condition(self, index: int) -> "Matrices":
        """Return one of many conditions."""
        return replace(self, A=self.A[index], B=self.B[index], C=self.C[index], D=self.D[index])

    def part(
        self,
        states: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> "Matrices":
        """Keep the named signals, by default all. States left out are held at zero."""
        x, states = _chosen("state", states, self.state_labels)
        u, inputs = _chosen("input", inputs, self.input_labels)
        y, outputs = _chosen("output", outputs, self.output_labels)
        A, B = self.A[..., x, :][..., x], self.B[..., x, :][..., u]
        C, D = self.C[..., y, :][..., x], self.D[..., y, :][..., u]
        return Matrices(A, B, C, D, states, inputs, outputs)

    def settled(self, states: Sequence[str]) -> "Matrices":
        """Remove states by taking each to be always at rest, as a quick actuator nearly is."""
        kept = [name for name in self.state_labels if name not in states]
        slow, fast = self.part(kept), self.part(states)
        x, lag = (_chosen("state", names, self.state_labels)[0] for names in (kept, states))
        by_state = -np.linalg.solve(fast.A, self.A[..., lag, :][..., x])
        by_input, drive = -np.linalg.solve(fast.A, fast.B), self.A[..., x, :][..., lag]
        A, B = slow.A + drive @ by_state, slow.B + drive @ by_input
        return replace(slow, A=A, B=B, C=slow.C + fast.C @ by_state, D=slow.D + fast.C @ by_input)

    def with_feedback(self, gains: Mapping[str, Mapping[str, float]]) -> "Matrices":
        """Add outputs to inputs, as in ``{"elevator": {"q": 0.5}}``."""
        K = np.zeros(self.D.shape[:-3:-1])
        for name, row in gains.items():
            line, _ = _chosen("input", [name], self.input_labels)
            K[line, _chosen("output", list(row), self.output_labels)[0]] = list(row.values())
        loop = np.eye(len(K)) - K @ self.D
        if (np.linalg.det(loop) == 0).any():
            raise InputError("The feedback returns an input to itself in full. Change a gain.")
        B, D = self.B @ np.linalg.inv(loop), self.D @ np.linalg.inv(loop)
        return replace(self, A=self.A + B @ K @ self.C, B=B, C=self.C + D @ K @ self.C, D=D)

    __repr__ = fields_repr


def _chosen(
    kind: str, names: Sequence[str] | None, known: Sequence[str]
) -> tuple[list[int], list[str]]:
    wanted = list(known if names is None else names)
    for name in wanted:
        if name not in known:
            raise unknown_name(kind, name, known)
    return [known.index(name) for name in wanted], wanted


def as_matrices(system: Any) -> Matrices:
    """Read a python-control system, or a square matrix A."""
    if isinstance(system, Matrices):
        return system
    if getattr(system, "dt", 0) not in (0, None):
        raise InputError("This system is discrete in time; these analyses are for continuous ones.")
    if hasattr(system, "to_ss") and not hasattr(system, "A"):
        system = system.to_ss()
    if hasattr(system, "state_labels"):
        A, B, C, D = (finite(name, getattr(system, name)) for name in "ABCD")
        labels = system.state_labels, system.input_labels, system.output_labels
        return Matrices(A, B, C, D, *map(list, labels))
    A = finite("The matrix", system)
    if A.ndim != 2 or A.shape[0] != A.shape[1] or not A.size:
        raise InputError(f"Give a linear system or a square matrix, not shape {A.shape}.")
    names, none = [f"x[{k}]" for k in range(len(A))], np.zeros((len(A), 0))
    return Matrices(A, none, np.eye(len(A)), none, names, [], names)
