"""Set-up plus solve against Dymos and a hand-written CasADi transcription; growth with the mesh.

Every tool gets the coarsest even mesh of cubic Radau intervals that reaches the stated error.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from pathlib import Path

import casadi
import numpy as np

from benchmarks.measuring import duration, seconds, show, show_target
from phugoid.optimal import Collocation
from phugoid.optimal.solvers.answer import PreparedProblem

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from optimal import cases

MESHES = (4, 6, 8, 12, 16, 24, 32, 48)


def ours(make, intervals):
    return make().solve(Collocation(intervals=intervals, refine=False)).duration


def _dymos(ode, intervals, describe):
    import dymos
    import openmdao.api as om

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        problem = om.Problem(reports=False, work_dir=folder)
        problem.driver = om.ScipyOptimizeDriver(
            optimizer="SLSQP", tol=1e-8, maxiter=300, disp=False
        )
        problem.driver.declare_coloring(show_summary=False)
        phase = dymos.Phase(
            ode_class=ode, transcription=dymos.Radau(num_segments=intervals, order=3)
        )
        problem.model.add_subsystem("flight", dymos.Trajectory()).add_phase("phase", phase)
        time, states, controls = describe(phase)
        problem.setup()
        phase.set_time_val(initial=0.0, duration=time)
        for name, values in states.items():
            phase.set_state_val(name, values)
        phase.set_control_val(*controls)
        problem.run_driver()
        return problem.get_val("flight.phase.timeseries.time")[-1, 0]


def dymos_brachistochrone(intervals):
    from dymos.examples.brachistochrone.brachistochrone_ode import BrachistochroneODE

    def describe(phase):
        phase.set_time_options(fix_initial=True, duration_bounds=(0.5, 10))
        for name in "xyv":
            phase.add_state(name, fix_initial=True, fix_final=name != "v")
        phase.add_control("theta", units="rad", lower=1e-4, upper=np.pi, rate_continuity=False)
        phase.add_parameter("g", units="m/s**2", val=9.80665)
        phase.add_objective("time", loc="final")
        return 2.0, {"x": [0, 10], "y": [10, 5], "v": [0, 9.9]}, ("theta", [0.087, 1.75])

    return _dymos(BrachistochroneODE, intervals, describe)


def dymos_climb(intervals):
    """As in Dymos's own example, with its scales, and without the range, which nothing uses."""
    from dymos.examples.min_time_climb.min_time_climb_ode import MinTimeClimbODE

    def describe(phase):
        phase.set_time_options(fix_initial=True, duration_bounds=(50, 400), duration_ref=100.0)
        for name, low, high, size, unit, part in (
            ("h", 100, 2e4, 2e4, "m", "flight_dynamics"),
            ("v", 10, None, 100, "m/s", "flight_dynamics"),
            ("gam", -1.5, 1.5, 1, "rad", "flight_dynamics"),
            ("m", 10, 1e5, 1e4, "kg", "prop"),
        ):
            phase.add_state(
                name, fix_initial=True, lower=low, upper=high, ref=size, defect_ref=size,
                units=unit, rate_source=f"{part}.{name}_dot",
            )  # fmt: skip
        phase.add_control("alpha", units="deg", lower=-8, upper=8, rate_continuity=False)
        for name, value, unit in (
            ("S", 49.2386, "m**2"),
            ("Isp", 1600, "s"),
            ("throttle", 1, None),
        ):
            phase.add_parameter(name, val=value, units=unit, opt=False)
        phase.add_boundary_constraint("h", loc="final", equals=2e4, scaler=1e-3)
        phase.add_boundary_constraint("aero.mach", loc="final", equals=1.0)
        phase.add_boundary_constraint("gam", loc="final", equals=0.0)
        phase.add_path_constraint("aero.mach", lower=0.1, upper=1.8)
        phase.add_objective("time", loc="final")
        states = {"h": [100, 2e4], "v": [135.964, 283.159], "gam": [0, 0], "m": [19030.468, 16841]}
        return 350.0, states, ("alpha", [0.0, 0.0])

    return _dymos(MinTimeClimbODE, intervals, describe)


def by_hand(problem, intervals, state_sizes):
    """The usual CasADi transcription: scaled by hand, one mapped node function, plain bounds."""
    # Only for the formulas, bounds and guess; made outside the timing.
    prepared = PreparedProblem(problem._declaration)
    statement = prepared.statement
    stage = statement.stages[0]
    guess = prepared.guess.pieces[0]
    symbols = statement.symbols
    at = statement.places[0]
    sizes = np.array(state_sizes, float)
    general = stage.rows.sx[np.flatnonzero(stage.rows.variable < 0).tolist(), 0]
    node = symbols.numeric(casadi.vertcat(stage.rates / sizes, general))
    node = casadi.Function("node", [symbols.states, stage.controls], [node])
    final = statement.boundary.sx[np.flatnonzero(statement.boundary.variable < 0).tolist(), 0]
    final = casadi.Function("final", [statement.ends[at.last]], [symbols.numeric(final)])
    n = len(sizes)
    count = 3 * intervals
    start = guess.at(np.linspace(0, 1, count + 1))
    box = stage.rows.box(1 + n)

    def layout(states, controls, time):
        return np.concatenate(
            [np.ravel(states / sizes), np.ravel(controls), [time / guess.duration]]
        )

    limits = []
    for path, ends in zip(box, statement.end_box, strict=True):
        states = np.tile(path[1:], (count + 1, 1))
        states[0] = ends[at.first]
        states[-1] = np.where(statement.fixed[at.last], ends[at.last], path[1:])
        limits.append(layout(states, np.full(count, path[0]), ends[at.duration]))

    def solve(expand):
        slopes = casadi.collocation_coeff(casadi.collocation_points(3, "radau"))[0]
        x = casadi.MX.sym("x", n, count + 1)
        u = casadi.MX.sym("u", 1, count)
        time = casadi.MX.sym("T")
        values = node.map(count)(casadi.diag(sizes) @ x[:, 1:], u)
        rises = casadi.horzcat(*(x[:, k : k + 4] @ slopes for k in range(0, count, 3)))
        equal = casadi.veccat(
            time * guess.duration / intervals * values[:n, :] - rises, final(x[:, -1] * sizes)
        )
        rows = casadi.veccat(equal, values[n:, :])
        options = {
            "expand": expand,
            "print_time": False,
            "ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-9},
        }
        solver = casadi.nlpsol(
            "by_hand", "ipopt", {"x": casadi.veccat(x, u, time), "f": time, "g": rows}, options
        )
        floor = np.where(np.arange(rows.numel()) < equal.numel(), 0.0, -np.inf)
        first = layout(start.states, start.controls[1:], guess.duration)
        return guess.duration * float(
            solver(x0=first, lbx=limits[0], ubx=limits[1], lbg=floor, ubg=0)["f"]
        )

    return solve


def coarsest(solve, exact, error):
    for intervals in MESHES:
        if (found := abs(solve(intervals) / exact - 1)) <= error:
            return intervals, found
    raise ArithmeticError(f"no mesh reaches an error of {error:g}")


def compare(name, make, peer, exact, error, sizes):
    mine, my_error = coarsest(lambda count: ours(make, count), exact, error)
    theirs, their_error = coarsest(peer, exact, error)
    my_time = seconds(lambda: ours(make, mine), repeats=3)
    their_time = seconds(lambda: peer(theirs), repeats=1)
    show(f"{name}: phugoid", duration(my_time), f"{mine} intervals, error {my_error:.1e}")
    show(
        f"{name}: Dymos with SciPy's SLSQP",
        duration(their_time),
        f"{theirs} intervals, error {their_error:.1e}",
    )
    show_target(f"{name}: times faster than Dymos", their_time / my_time, least=10)
    show(f"{name}: phugoid, refined to 1e-6", duration(seconds(lambda: make().solve(), repeats=2)))
    plain = by_hand(make(), 50, sizes)
    assert abs(plain(False) / ours(make, 50) - 1) < 1e-6
    hand_time = min(seconds(lambda x=x: plain(x), repeats=1) for x in (False, True))
    hand_time += seconds(make, repeats=3)
    show(f"{name}: CasADi by hand, 50 intervals", duration(hand_time))
    show_target(
        f"{name}: time over CasADi by hand",
        seconds(lambda: ours(make, 50), repeats=3) / hand_time,
        most=1.5,
    )
    small, large = (seconds(lambda n=n: ours(make, n), repeats=1) for n in (100, 1000))
    show(
        f"{name}: 1000 intervals over 100",
        f"{large / small:.3g}",
        f"{duration(large)}; linear growth is 10",
    )


def main():
    compare(
        "Brachistochrone",
        cases.brachistochrone,
        dymos_brachistochrone,
        1.801603122453,
        1e-6,
        [10, 10, 10],
    )
    compare("Least-time climb", cases.climb_smooth, dymos_climb, 324.5722, 1e-3, [1e4, 100, 1, 1e4])


if __name__ == "__main__":
    main()
