import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from shapely import Point

from phugoid import InputError, NoAnswerError
from phugoid.stability import (
    characteristic_polynomial,
    d_decomposition,
    gain_map,
    hurwitz,
    longitudinal_matrices,
    mikhailov,
    modes,
    root_margins,
    root_verdict,
    stability_grid,
)


@pytest.mark.parametrize("name", ["ex2_printed_polynomial", "ex3_lateral"])
def test_the_handbooks_quartics(case, name):
    given, wanted = case(name)
    curve, minors = mikhailov(given["poly"]), hurwitz(given["poly"])
    assert_allclose([float(x) for x in minors.minors], wanted["hurwitz_minors"], rtol=1e-7)
    assert_allclose(curve.u_zeros, wanted["u_zeros"], rtol=1e-7)
    assert_allclose(curve.v_zeros, wanted["v_zeros"], rtol=1e-7)
    assert curve.quarter_turns == wanted["quarter_turns"]
    assert curve.unstable_roots == root_verdict(given["poly"]).unstable_roots
    assert curve.unstable_roots == wanted["n_unstable"]
    assert (minors.basis, curve.basis) == ("proof", "proof")


def test_root_margins(case):
    given, wanted = case("ex2_printed_polynomial")
    margins = root_margins(given["poly"])
    found = margins.modulus_margin, math.degrees(margins.angle_margin), margins.decay_rate
    keys = "modulus_margin", "angle_margin_deg", "decay_rate"
    assert_allclose(found, [wanted[key] for key in keys], rtol=1e-7)
    with pytest.raises(NoAnswerError, match="Only a stable system"):
        root_margins([1, 0, 1])


def test_edge_cases(case):
    given, wanted = case("hurwitz_edge_cases")
    verdicts = [root_verdict(polynomial) for polynomial in given["polys"]]
    assert [x.conclusion for x in verdicts] == wanted["verdict"]
    assert [x.unstable_roots for x in verdicts] == wanted["n_unstable"]
    for polynomial, verdict in zip(given["polys"], wanted["verdict"], strict=True):
        for found in (hurwitz(polynomial), mikhailov(polynomial)):
            assert found.conclusion in (verdict, "not asymptotically stable")
            assert (found.conclusion == "stable") == (verdict == "stable")


def test_criteria_agree_with_the_roots_of_random_polynomials():
    rng = np.random.default_rng(7)
    for _ in range(150):
        pairs = 10 ** rng.uniform(-2, 2, rng.integers(0, 4))
        pairs = pairs * (1j + 10 ** rng.uniform(-5, 1, len(pairs)))
        roots = np.concatenate([pairs, 10 ** rng.uniform(-2, 2, rng.integers(1, 3))])
        roots.real *= rng.choice([-1, 1], len(roots), p=[0.8, 0.2])
        roots = np.concatenate([roots, roots[: len(pairs)].conj()])
        polynomial, unstable = np.poly(roots).real * rng.choice([-3, 2]), sum(roots.real > 0)
        assert root_verdict(polynomial).unstable_roots == unstable
        assert mikhailov(polynomial).unstable_roots == unstable
        assert hurwitz(polynomial).conclusion == ("unstable" if unstable else "stable")


def test_criteria_agree_on_small_whole_coefficients():
    """These are full of zero minors, shared zeros and repeated roots."""
    for polynomial in np.random.default_rng(3).integers(-1, 4, (400, 6)).tolist():
        polynomial = [1, *polynomial[: 1 + sum(polynomial) % 6]]
        roots, curve, minors = (test(polynomial) for test in (root_verdict, mikhailov, hurwitz))
        assert curve.unstable_roots == (None if roots.critical_roots else roots.unstable_roots)
        assert minors.conclusion in (roots.conclusion, "not asymptotically stable")
        assert (minors.conclusion == "stable") == (roots.conclusion == "stable")


def test_decimals_are_read_as_typed():
    assert hurwitz([1, 0.1, 3, 0.3]).minors[1] == Fraction(0)
    assert root_verdict([1, 0.1, 3, 0.3]).conclusion == "critical"


@pytest.mark.parametrize(("root", "verdict"), [(0, "critical"), (-1, "stable"), (1e-3, "unstable")])
def test_repeated_roots_of_a_matrix(root, verdict):
    turn = np.random.default_rng(1).standard_normal((4, 4))
    A = np.diag([root, root, root, -2.0]) + np.diag([1.0, 1.0, 0.0], 1)
    assert root_verdict(turn @ A @ np.linalg.inv(turn)).conclusion == verdict


def test_symbolic_conditions_match_the_roots():
    symbols = sympy.symbols("a b c")
    a, b, c = symbols
    assert hurwitz([1, a, b, c]).minors[1] == a * b - c
    rng = np.random.default_rng(0)
    for polynomial in ([1, a, b, c], [a, b, c, a * 2, b], [a, 3 * a, b, c], [1, 5, a, b, 3, c / 9]):
        holds = sympy.lambdify(symbols, hurwitz(polynomial).conditions)
        numbers = sympy.lambdify(symbols, polynomial)
        for values in rng.uniform(-2, 12, (150, 3)) * rng.choice([-1, 1], (150, 1)):
            assert all(holds(*values)) == (np.roots(numbers(*values)).real.max() < 0)


@pytest.mark.parametrize("bad", [[], [0, 0, 3], [1, math.nan], ["s", 1], [1] * 60, 3, [1, 2j]])
def test_bad_polynomials_are_refused(bad):
    for test in (root_verdict, hurwitz, mikhailov):
        with pytest.raises(InputError):
            test(bad)


def test_a_verdict_is_not_a_truth_value():
    with pytest.raises(InputError, match="conclusion"):
        bool(hurwitz([1, -1]))


def cell_at(found, point):
    return next((cell for cell in found.cells if cell.outline.contains(Point(point))), None)


def test_vyshnegradsky_diagram(case):
    given, wanted = case("d_decomposition")
    found = d_decomposition(given["P"], given["Q"], given["S"], window=[(-3, 5), (-3, 5)])
    assert_allclose(found.boundary(given["omega"]), wanted["boundary_A_B_Delta"], rtol=1e-7)
    assert [cell_at(found, x).unstable_roots for x in given["points"]] == wanted["n_unstable"]
    area = sum(cell.outline.area for cell in found.cells if cell.stable)
    assert area == pytest.approx(24 - 2 * math.log(5), rel=1e-5)


def check_cells(found, rng):
    low, high = found.window.T
    assert sum(cell.outline.area for cell in found.cells) == pytest.approx(
        np.prod(high - low), 1e-3
    )
    for point in rng.uniform(low, high, (60, 2)):
        roots = np.roots(np.append(point, 1) @ np.array(found.polynomials))
        assert cell_at(found, point).unstable_roots == sum(roots.real > 1e-9)


def test_every_cell_has_one_count():
    rng = np.random.default_rng(5)
    for trial in range(40):
        draw = (
            (lambda n: rng.integers(-2, 4, n) + np.eye(n)[0] * 3)
            if trial % 2
            else rng.standard_normal
        )
        P, Q, S = draw(rng.integers(1, 6)), draw(rng.integers(2, 6)), draw(5)
        check_cells(d_decomposition(P, Q, S, window=[(-4, 5), (-6, 3)]), rng)


def test_singular_lines_of_integral_and_derivative_gains():
    found = d_decomposition([1], [1, 0, 0], [1, 3, 3, 2, 0], window=[(-1, 4), (-4, 4)])
    assert not found.curves
    check_cells(found, np.random.default_rng(0))


def test_gain_map_matches_the_closed_loop(case):
    plant = longitudinal_matrices(case("ex2_longitudinal")[0]["a"])
    found = gain_map(plant, input="elevator", outputs=["q", "theta"], window=[(-2, 2), (-3, 3)])
    for q, theta in np.random.default_rng(0).uniform(-2, 2, (100, 2)):
        closed = plant.with_feedback({"elevator": {"q": q, "theta": theta}})
        assert cell_at(found, (q, theta)).unstable_roots == root_verdict(closed).unstable_roots


def test_a_grid_is_only_sampled():
    found = stability_grid(lambda a, b: [1, a * a, b, 1], [0.5, 2], [1, 2, 5])
    assert found.basis == "sampled"
    assert (found.growth < 0).tolist() == [[False, False, True], [True, True, True]]


@pytest.mark.parametrize(("slow", "verdict"), [(1e-4, "unstable"), (-1e-4, "stable")])
def test_a_slow_root_is_not_lost_beside_a_fast_one(slow, verdict):
    apart, turn = np.diag([-1e6, slow]), np.array([[0.8, -0.6], [0.6, 0.8]])
    driven = np.array([[-1e6, 0.0], [5e5, slow]])
    for system in (apart, driven, np.poly(apart)):
        assert {test(system).conclusion for test in (root_verdict, hurwitz, mikhailov)} == {verdict}
    # Here the slow root is in the tenth digit of every entry.
    assert root_verdict(turn @ apart @ turn.T, tolerance=1e-14).conclusion == verdict
    assert modes(driven).all[-1].root == pytest.approx(slow)
    assert_allclose(characteristic_polynomial(driven), np.poly(apart))


def test_known_roots_are_counted_in_any_coordinates_and_units():
    shapes = [
        ([[0]], 0, 1),
        ([[0, 1], [-1, 0]], 0, 2),
        ([[0, 1], [0, 0]], 0, 2),
        ([[-1, 1], [0, -1]], 0, 0),
        ([[1, 1], [0, 1]], 2, 0),
        ([[1e-4, 1], [-1, 1e-4]], 2, 0),
        ([[-1e-4, 1], [-1, -1e-4]], 0, 0),
    ]
    rng = np.random.default_rng(0)
    for _ in range(200):
        parts, unstable, critical = zip(*(shapes[k] for k in rng.integers(0, 7, 3)), strict=True)
        A = block_diag(*(np.multiply(x, 10 ** rng.uniform(-2, 2)) for x in parts))
        turn, units = np.linalg.qr(rng.normal(size=A.shape))[0], 10 ** rng.uniform(-4, 4, len(A))
        A = turn @ A @ turn.T * units / units[:, None]
        found = root_verdict(A)
        assert (found.unstable_roots, found.critical_roots) == (sum(unstable), sum(critical))
        assert sum(x.root.real > 0 for x in modes(A).all for _ in x.roots) == sum(unstable)
        if found.conclusion == "critical":
            assert hurwitz(A).conclusion == mikhailov(A).conclusion == "not asymptotically stable"


def test_the_polynomial_of_many_equal_lags_keeps_its_ends():
    chain = np.eye(40, k=1) - np.eye(40)
    assert_allclose(characteristic_polynomial(chain), [math.comb(40, k) for k in range(41)])
    assert hurwitz(chain).conclusion == root_verdict(chain).conclusion == "stable"


def test_minors_and_zeros_against_sympy():
    s = sympy.Symbol("s")
    for polynomial in np.random.default_rng(1).integers(-2, 4, (25, 7)).tolist():
        a = dict(enumerate([*polynomial[::-1], 1]))
        H = sympy.Matrix(7, 7, lambda i, j, a=a: a.get(2 * j - i + 1, 0))
        assert hurwitz([1, *polynomial]).minors == [H[:k, :k].det() for k in range(1, 8)]
        u = sympy.Poly([-a[6], 0, a[4], 0, -a[2], 0, a[0]], s)
        zeros = sorted({float(x) for x in u.real_roots() if x >= 0})
        assert_allclose(mikhailov([1, *polynomial]).u_zeros, zeros, rtol=1e-14)


def test_a_singular_line_is_kept_only_if_it_meets_the_window():
    """That of s² + As + B is B = 0."""
    for least, count in [(-0.1, 1), (0.0, 1), (0.1, 0)]:
        found = d_decomposition([1, 0], [1], [1, 0, 0], window=[(-1, 1), (least, 1)])
        assert len(found.lines) == count
