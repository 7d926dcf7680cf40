import math

import pytest

from phugoid import InputError
from phugoid.files.coefficients import read_coefficients

CLEAN = """alpha (deg),mach,CL,Cm_q,Cl_beta
0,0.2,0.25,-9.5,-0.1
0,0.6,0.3,-10.5,-0.1
10,0.2,1.15,-8.5,-0.2
10,0.6,1.35,-9.5,-0.3
"""
HEAD, *ROWS = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def saved_and_read(text):
        (tmp_path / "aero.csv").write_text(text, encoding="utf-8")
        return read_coefficients(tmp_path / "aero.csv")

    return saved_and_read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\n".join([HEAD, *reversed(ROWS)]),
        CLEAN.replace(",", ";").replace(".", ","),
        "Wind tunnel, run 12\n\n" + CLEAN.replace(",", "\t"),
        CLEAN.upper(),
        CLEAN.lower(),
        "\n".join([f"{HEAD},Remarks", *(f"{row},fine" for row in ROWS)]),
        CLEAN.replace(HEAD, "AoA [°],Mach,C_L (-),Cmq (1/rad),Cl beta"),
    ],
)
def test_the_same_table_however_it_is_saved(read, text):
    table = read(text)
    assert table.axes == {"alpha_deg": [0, 10], "mach": [0.2, 0.6]}
    assert table.values == {
        "CL": [0.25, 0.3, 1.15, 1.35],
        "Cm_q": [-9.5, -10.5, -8.5, -9.5],
        "Cl_beta": [-0.1, -0.1, -0.2, -0.3],
    }


def test_units_are_converted_and_lift_is_told_from_roll(read):
    table = read(
        "altitude (ft),mach,thrust (kN),idle_thrust_lbf,CL_alpha (1/deg),CL,Cl\n"
        "0,0.5,2,100,0.1,1,2\n1000,0.5,1,100,0.1,1,2\n"
    )
    assert table.axes == {"altitude_m": pytest.approx([0, 304.8])}
    assert {key: values[0] for key, values in table.values.items()} == pytest.approx(
        {
            "max_thrust_N": 2000,
            "idle_thrust_N": 444.82216,
            "CL_alpha": 18 / math.pi,
            "CL": 1,
            "Cl": 2,
        }
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join([HEAD, *ROWS[:3]]), "no row for alpha_deg = 10, mach = 0.6"),
        (CLEAN + ROWS[1], "line 6: this point is on line 3 too"),
        (CLEAN.replace(" (deg)", ""), "'alpha' has no unit"),
        (CLEAN.replace("Cm_q", "Drag"), "'Drag' is not an aerodynamic term"),
        (CLEAN.replace("Cm_q", "Cm_q (1/deg)"), "Give it per radian"),
        (CLEAN.replace("Cm_q", "CL_0"), "two columns for one coefficient"),
        (CLEAN.replace("Cm_q", "thrust"), "thrust needs its unit"),
        (CLEAN.replace("CL,Cm_q", "cl,cn"), "CL is lift and Cl is the rolling moment"),
        (CLEAN.replace("1.15", ""), "line 4: 'CL' has no value"),
        (CLEAN.replace("Cm_q", "CZ"), "one force in two systems of axes"),
        (CLEAN.replace("Cm_q", "CL_alpha"), "would add its slope a second time"),
        ("CL,CD\n1,2\n3,4\n", "needs a column for each axis"),
        ("alpha_deg,Cl,Cd\n0,0.2,0.01\n5,0.7,0.02\n", "If it is lift, write CL"),
    ],
)
def test_a_faulty_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
