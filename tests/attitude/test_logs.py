import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, examples
from phugoid.files.drop_test import read_drop_log
from phugoid.files.gyro import read_gyro_log
from phugoid.files.table import read_table
from phugoid.world.rotations import error_angle

# Each log turns at 1 rad/s about y for 0.1 s: a header, a row by its number, and the keys needed.
LOGS = {
    "EuRoC": (
        "#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],a [m s^-2]",
        lambda k: f"{1403636579758555393 + 10**7 * k},0,1,0,9.8",
        {},
    ),
    "PX4": (
        "timestamp,gyro_rad[0],gyro_rad[1],gyro_rad[2],gyro_integral_dt",
        lambda k: f"{5000 + 10_000 * k},0,{1 if k else 7},0,10000",
        {},
    ),
    "PX4 increments, one dropped": (
        "timestamp,timestamp_sample,delta_angle[0],delta_angle[1],delta_angle[2],delta_angle_dt",
        lambda k: f"{k**3},{10_000 * k},0,0.01,0,10000" if k != 4 else "",
        {},
    ),
    "x-io": (
        "Timestamp (us),Gyroscope X (deg/s),Gyroscope Y (deg/s),Gyroscope Z (deg/s)",
        lambda k: f"{10_000 * k},0,{np.degrees(1)},0",
        {},
    ),
    "x-IMU": (
        "Packet number,Gyroscope X (deg/s),Gyroscope Y (deg/s),Gyroscope Z (deg/s)",
        lambda k: f"{3 * k},0,{np.degrees(1)},0",
        {"rate_Hz": 100},
    ),
    "phyphox": (
        '"Time (s)";"Gyroscope x (rad/s)";"Gyroscope y (rad/s)";"Gyroscope z (rad/s)";"Absolute"',
        lambda k: f"{k},0E-2;0,0E0;1,000E0;0,0E0;1,0E0",
        {},
    ),
    "phyphox, bare axes": (
        '"Time (s)","X (rad/s)","Y (rad/s)","Z (rad/s)"',
        lambda k: f"{k}.0E-2,0.0E0,1.0E0,0.0E0",
        {},
    ),
    "two clocks": (
        "time,seconds_elapsed,z,y,x",
        lambda k: f"{1728216191123456789 + 10**7 * k},{k / 100},0,1,0",
        {"unit": "rad/s"},
    ),
    "Xsens": (
        "// Sample rate: 100.0Hz\nCounter\tGyr_X\tGyr_Y\tGyr_Z",
        lambda k: f" {(65530 + k) % 65536}\t0\t1\t0\t",
        {},
    ),
    "Xsens DOT": (
        "PacketCounter,SampleTimeFine,Gyr_X,Gyr_Y,Gyr_Z",
        lambda k: f"{k},{(10_000 * k - 35_000) % 2**32},0,{np.degrees(1)},0",
        {"tick_s": "1 us", "unit": "deg/s"},
    ),
    "Xsens steps": (
        "// Update Rate: 100.0Hz\nPacketCounter,OriInc_q0,OriInc_q1,OriInc_q2,OriInc_q3",
        lambda k: f"{k},{np.cos(0.005)},0,{np.sin(0.005)},0",
        {},
    ),
    "plain": ("t_ms,wx_rad_s,wy_rad_s,wz_rad_s", lambda k: f"{10 * k},0,1,0", {}),
    "clock": ("time,p (rad/s),q (rad/s),r (rad/s)", lambda k: f"12:00:00.{k:02},0,1,0", {}),
    "increments": (
        "t (s),x (rad),y (rad),z (rad)",
        lambda k: f"{k}e-2,0,.01,0",
        {"kind": "increments"},
    ),
    "no header": (
        "",
        lambda k: f"1 0 0 {10 * k}",
        {"columns": [2, 1, 3], "unit": "rad/s", "time_column": 4, "time_unit": "ms"},
    ),
}
ASKS = {"x-IMU": "rate_Hz", "Xsens DOT": "tick_s", "increments": "kind", "no header": "columns"}


@pytest.fixture
def study(tmp_path):
    def run(header, row, keys):
        (tmp_path / "log.csv").write_text("\n".join([header, *map(row, range(11))]))
        return phugoid.run({"study": "gyro", "file": tmp_path / "log.csv", **keys})

    return run


@pytest.mark.parametrize("name", LOGS)
def test_every_format(study, name, tmp_path):
    result = study(*LOGS[name])
    assert_allclose(result["final_quaternion"], [np.cos(0.05), 0, np.sin(0.05), 0], atol=1e-10)
    assert result["duration_s"] == pytest.approx(0.1, abs=1e-10)
    (tmp_path / "log.csv").unlink()
    again = phugoid.run(json.loads(result.to_json()))
    assert again["final_quaternion"] == result["final_quaternion"]


@pytest.mark.parametrize("name", ASKS)
def test_what_a_header_leaves_open_is_asked_for(study, name):
    with pytest.raises(InputError, match=ASKS[name]):
        study(*LOGS[name][:2], {})


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("40,0,1,0", "repeats"),
        ("35,0,1,0", "goes back"),
        ("50,0,NaN,0", "no value"),
        ("50,0,1", "3 cells"),
        ("50,0,1e200,0", "holds"),
    ],
)
def test_a_bad_row_is_named_by_its_line(study, bad, message):
    header, row, _ = LOGS["plain"]
    with pytest.raises(InputError, match=rf"log.csv, line 9: .*{message}"):
        study(f"A title\n\n{header}", lambda k: bad if k == 5 else row(k), {})


def test_a_clock_jump_is_refused_unless_allowed_or_overridden(study):
    header, row = LOGS["plain"][0], lambda k: f"{10 * k + 2000 * (k > 4)},0,0.1,0"
    with pytest.raises(InputError, match=r"line 7: the clock jumps by 2.01 s"):
        study(header, row, {})
    assert study(header, row, {"max_gap_s": 3})["gaps"] == [
        {"time_s": 0.04, "length_s": pytest.approx(2.01)}
    ]
    assert study(header, row, {"rate_Hz": 100})["duration_s"] == pytest.approx(0.1)


def test_px4_is_neither_corrected_twice_nor_integrated_with_most_rows_missing(study):
    with pytest.raises(InputError, match="already corrected"):
        study(*LOGS["PX4"][:2], {"method": "spline6"})
    with pytest.raises(InputError, match="most of the turning is missing"):
        study(LOGS["PX4 increments, one dropped"][0], lambda k: f"0,{500_000 * k},0,0,0,5000", {})
    assert study(LOGS["PX4"][0], lambda k: f"{20_000 * k},0,1,0,0.004", {})["kind"] == "rates"


def test_bias_start_and_wrong_units(study):
    keys = {"bias_rad_s": [0, 0.5, 0], "initial_attitude_deg": [30, 0, 0]}
    for name in ("plain", "increments"):
        result = study(*LOGS[name][:2], LOGS[name][2] | keys)
        assert_allclose(result["final_attitude_deg"], [30, np.degrees(0.05), 0], atol=1e-10)
    result = study(LOGS["plain"][0], lambda k: f"{10 * k},0,57.3,0", {})
    assert "units are probably wrong" in result["warnings"][0]
    turn = phugoid.run(examples.path("gyro-log"))
    assert_allclose(turn["final_attitude_deg"], [90, 0, 0], atol=0.05)


@pytest.mark.parametrize("case", ["log_xio", "log_xsens", "log_px4"])
def test_real_logs(cases, outside_data, case):
    given, expected = cases[case].values()
    scenario = {"study": "gyro", "file": outside_data / given["file"]}
    result = phugoid.run(scenario)
    assert (result["samples"], result["gap_count"]) == (expected["samples"], expected["gaps"])
    assert result["duration_s"] == pytest.approx(expected["duration"], abs=1e-9)
    assert result["median_step_s"] == pytest.approx(expected["median_step"], abs=1e-9)
    default = expected.get("final_q") or expected["final_q_default"]
    assert error_angle(result["final_quaternion"], default) < 1e-8
    if "final_q_linear" in expected:
        linear = phugoid.run(scenario | {"method": "linear"})["final_quaternion"]
        assert error_angle(linear, expected["final_q_linear"]) < 1e-8


def test_the_conventions_agree_with_a_real_device(outside_data):
    file = outside_data / "gyro/xsens_50hz.txt"
    table = read_table(file)
    device = np.column_stack([table.numbers(table.column(f"Quat_{x}")) for x in "wxyz"])
    result = phugoid.run({"study": "gyro", "file": file, "initial_quaternion": device[0]})
    found = result.details["attitude"].as_quat(scalar_first=True)
    assert error_angle(found, device).max() == pytest.approx(0.0921, abs=0.002)


def test_logs_as_frames_also_after_pickling(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("t_ms,gx_rad_s,gy_rad_s,gz_rad_s,height_km\n0,1,2,3,2\n500,4,5,6,1\n")
    gyro = pickle.loads(pickle.dumps(read_gyro_log(file))).to_frame()
    assert gyro.loc[0.5].to_dict() == {"x_rad_s": 4, "y_rad_s": 5, "z_rad_s": 6}
    drop = pickle.loads(pickle.dumps(read_drop_log(file))).to_frame()
    assert drop["height_m"].to_dict() == {0: 2000, 0.5: 1000}
