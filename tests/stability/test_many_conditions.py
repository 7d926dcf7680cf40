import numpy as np
import pytest

from phugoid.aircraft import Earth, Start, Steady, Vehicle, boeing_747, rigid_body, trim_flights
from phugoid.stability import jacobians, modes
from phugoid.stability.linear.blocks import eigensystem, inverse


def shuffled_blocks(rng):
    groups = rng.integers(0, 4, 7)
    return rng.normal(size=(5, 7, 7)) * (groups[:, None] == groups)


@pytest.mark.parametrize("seed", range(10))
def test_blocks_give_what_whole_matrices_give(seed):
    rng = np.random.default_rng(seed)
    A = shuffled_blocks(rng)
    A[-1, 0, 1] += 1.0  # only one condition couples these two
    roots, vectors, participation = eigensystem(A)
    whole = np.abs(vectors * np.linalg.inv(vectors).swapaxes(1, 2))
    assert A @ vectors == pytest.approx(vectors * roots[:, None], abs=1e-12)
    assert participation == pytest.approx(whole / whole.sum(axis=1, keepdims=True), abs=1e-10)
    mixed = A[:, rng.permutation(7)]
    assert inverse(mixed) == pytest.approx(np.linalg.inv(mixed), abs=1e-9)


@pytest.mark.parametrize("matrix", [[[1, 0], [0, 0]], [[1, 1], [0, 0]], [[1, 0], [1, 0]]])
def test_a_singular_pattern_has_no_inverse(matrix):
    with pytest.raises(np.linalg.LinAlgError):
        inverse(np.array([matrix], float))


def test_a_large_sweep_agrees_with_its_conditions_taken_singly():
    model = rigid_body(boeing_747(), earth=Earth(shape="flat"), start=Start(altitude_m=12192))
    speeds = np.linspace(200, 260, 601)
    samples = {"airspeed_m_s": speeds, "heading_deg": np.linspace(0, 360, 601)}
    many = modes(jacobians(model, trim_flights(model, Steady(), samples)))
    for k in (0, 277, 600):
        alone = trim_flights(model, Steady(), {name: x[[k]] for name, x in samples.items()})
        expected = modes(jacobians(model, alone.point(0)))
        assert list(many[k]) == list(expected)
        for name, mode in expected.items():
            assert many[k][name].roots == pytest.approx(mode.roots, rel=1e-8, abs=1e-12)


def test_the_error_of_a_trim_does_not_move_a_neutral_root():
    """With constant thrust and coefficients, level flight is steady at any height."""
    derivatives = {"CL_0": 0.1, "CL_alpha": 4.6, "CL_de": 0.35, "CD_0": 0.03, "CD_CL2": 0.07}
    derivatives |= {"Cm_0": 0.02, "Cm_alpha": -0.7, "Cm_q": -3.0, "Cm_de": -0.9}
    sizes = {"mass_kg": 6000, "area_m2": 22, "span_m": 10, "chord_m": 2.3}
    vehicle = Vehicle(
        inertia_kg_m2=[9000, 36000, 43000, 0],
        coefficients=derivatives,
        engine={"max_thrust_N": 30_000},
        **sizes,
    )
    model = rigid_body(vehicle, earth=Earth(shape="flat"), start=Start(altitude_m=8000))
    trims = trim_flights(model, Steady(), {"airspeed_m_s": np.linspace(130, 220, 500)})
    assert {each["height"].root for each in modes(jacobians(model, trims))} == {0}
