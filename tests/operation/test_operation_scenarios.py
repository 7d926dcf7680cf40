"""Operations from scenarios: their files, their exports, and the same numbers from Python."""

import json
import pickle
import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from operation.sinking import SINKER, along, scatter

from phugoid import InputError, examples, run
from phugoid.files.boundary import read_boundary
from phugoid.files.population import read_population
from phugoid.files.routes import read_route
from phugoid.files.weather import read_records
from phugoid.operation import SafetyCase

pytestmark = pytest.mark.usefixtures("quick_compiling")

QUICK = {"samples": 1500, "seed": 2}


def scenario(operation, **keys):
    return {"study": "recovery", **SINKER, "operation": operation, "dispersion": QUICK} | keys


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The shipped example at a risk that plain samples show, saved."""
    folder = tmp_path_factory.mktemp("survey")
    file, *_ = examples.write("survey", folder)
    settings = {
        "dispersion": QUICK,
        "limits.accepted_risk_per_h": 1e-4,
        "limits.deaths_per_h": None,
    }
    result = run(file, settings=settings)
    return result, result.save(folder / "result")


def test_python_gives_the_numbers_of_the_scenario(survey):
    result, saved = survey
    folder = saved.parent
    keys = tomllib.loads((folder / "survey.toml").read_text())
    operation = keys["operation"]
    operation["route"] = read_route(folder / "survey.plan")
    records = read_records(folder / "survey.csv").changed(kind="reanalysis")
    operation["weather"] = {"records": records, "hours_utc": [6, 18], "wind_limit_m_s": 8}
    operation["population"], _ = read_population(
        folder / "survey.asc",
        unit="per_cell",
        crs="EPSG:4326",
        origin_lat_lon_deg=(52, 5.5),
        bounds_m=(-3000, -3000, 3000, 3000),
        elevation_m=10,
    )
    case = SafetyCase(**{key: x for key, x in keys.items() if key in SafetyCase.model_fields})
    zone = {"polygons_lon_lat_deg": read_boundary(folder / "survey.geojson")}
    limits = {"boundary": "geofence", "keep_out": [zone], "accepted_risk_per_h": 1e-4}
    with ThreadPoolExecutor(2) as executor:
        found = case.assess(limits=limits, dispersion=QUICK, executor=executor)
    for key in (
        "people_hit_per_h",
        "buffer_m.at_accepted_risk",
        "weather.usable_share",
        "sora.igrc",
    ):
        assert found[f"operation.{key}"] == pytest.approx(result[f"operation.{key}"], rel=1e-9)


def test_a_result_runs_again_and_pickles(survey):
    result, saved = survey
    assert run(saved / "result.json")["operation"] == result["operation"]
    assert pickle.loads(pickle.dumps(result)).report.headlines == result.report.headlines


def test_the_exports_hold_the_buffer_and_every_landing(survey):
    result, saved = survey
    features = json.loads((saved / "operation.geojson").read_text())["features"]
    named = {x["properties"]["name"]: x for x in features}
    assert {
        "route",
        "contingency volume",
        "boundary",
        "adjacent area",
        "stretch 100",
    } <= named.keys()
    buffer = shapely.geometry.shape(named["buffer at 1e-4 per hour"]["geometry"])
    samples = result.details["dispersion"].to_frame()
    inside = shapely.contains_xy(
        buffer, samples["touchdown.longitude_deg"], samples["touchdown.latitude_deg"]
    )
    assert 0.9 < inside.mean() < 0.93
    shares = [x["properties"].get("share_of_failures", 0) for x in features]
    assert sum(shares) == pytest.approx(1)
    assert read_boundary(saved / "operation.kml", name="buffer at 1e-4 per hour")
    assert len((saved / "weather-records.csv").read_text().splitlines()) == 1 + 365 * 13


def test_a_volume_from_a_file_and_the_replay_of_its_likeliest_breach(survey, tmp_path):
    area = str(survey[1].parent / "survey.geojson")
    operation = {"volume": {"file": area, "ceiling_agl_m": 20}, "speed_m_s": 5, "fly_on_s": 2}
    keys = scenario(operation | {"failure_rate_per_h": 1e-3}, limits={"boundary": area})
    result = run(keys)
    # Buffon's needle of 10 m, on 140 by 100 m.
    assert result["operation.limits.boundary.per_failure"] == pytest.approx(0.107, abs=0.025)
    assert (result.save(tmp_path / "all") / "operation-map.png").exists()
    replay = run(keys, settings={"dispersion.replay": "boundary"})
    assert replay["dispersion.replay.breaks"] == ["boundary"]
    assert (replay.save(tmp_path / "one") / "replay-history-1.csv").exists()


def test_a_landing_field_over_a_year_has_the_map_of_its_landings(survey, tmp_path):
    weather = {"file": str(survey[1].parent / "survey.csv"), "kind": "reanalysis"}
    field = {"east_north_m": [[-200, -200], [200, -200], [200, 200], [-200, 200]]}
    start = {"height_agl_m": 20, "airspeed_m_s": 0}
    result = run(scenario({"weather": weather}, limits={"boundary": field}, **start))
    assert 0.5 < result["operation.weather.usable_share"] < 0.99
    saved = result.save(tmp_path / "field")
    assert (saved / "landing-map.png").exists()
    assert (saved / "go-no-go.png").exists()


MISSION = "QGC WPL 110\n0 1 0 16 0 0 0 0 52 5.5 30 1\n1 0 {} {} 0 0 0 0 52.001 5.5 20 1\n"


@pytest.mark.parametrize(
    ("frame", "command", "message"),
    [(0, 16, "10 m below the ground at waypoint 1"), (3, 17, "no end .* operation.duration_s")],
)
def test_a_route_that_cannot_be_flown(tmp_path, frame, command, message):
    (file := tmp_path / "a.waypoints").write_text(MISSION.format(frame, command))
    with pytest.raises(InputError, match=message):
        run(scenario({"route": str(file), "speed_m_s": 5, "failure_rate_per_h": 1e-3}))


def test_a_raster_without_a_unit_or_for_another_place(survey):
    people = {"file": str(survey[1].parent / "survey.asc"), "crs": "EPSG:4326"}
    keys = scenario(
        along([[0, 0], [99, 0]], size_m=1, population=people), origin_lat_lon_deg=[5, 52]
    )
    with pytest.raises(InputError, match="unit is missing"):
        run(keys)
    with pytest.raises(InputError, match="covers no part of the area"):
        run(keys, settings={"operation.population.unit": "per_cell"})


def test_a_wind_at_ten_metres_is_not_held_all_the_way_up(tmp_path):
    rows = ["time_utc,speed_10m_m_s,from_10m_deg", "2024-05-01 06:00,5,270"]
    (file := tmp_path / "mast.csv").write_text("\n".join(rows))
    keys = scenario(along([[0, 0], [99, 0]], height_agl_m=100, weather={"file": str(file)}))
    with pytest.raises(InputError, match="known only up to 10 m"):
        run(keys)
    settings = {"operation.weather.shear_exponent": 0.2, "dispersion.wind_error": False}
    drift = 5 * 10 * (1 + (10**1.2 - 1) / 1.2)
    assert run(keys, settings=settings)["touchdown.drift_m"] == pytest.approx(drift, rel=0.01)


@pytest.fixture(scope="module")
def real(outside_data):
    pytest.importorskip("rasterio")
    return outside_data / "operation"


@pytest.mark.parametrize(
    ("file", "origin", "half_length", "drift", "sd", "density"),
    [
        ("ghs_pop_2015_mollweide_1km.tif", [33.091, 6.063], 3000, (100, 50), 150, 4445.9),
        ("worldpop_aruba_2020_100m.tif", [12.432, -69.905], 1000, (-120, 0), 60, 456.15),
    ],
)
def test_the_density_under_a_route_on_real_grids(
    real, file, origin, half_length, drift, sd, density
):
    people = {"file": str(real / file), "unit": "per_cell"}
    operation = along([[-half_length, 0], [half_length, 0]], size_m=1, population=people)
    wind = {"datum": "agl", "height_m": [0, 99]}
    wind |= {"east_m_s": [drift[0] / 20] * 2, "north_m_s": [drift[1] / 20] * 2}
    dispersion = {"samples": 32768, "sampling": "sobol", **scatter(sd)}
    result = run(scenario(operation, origin_lat_lon_deg=origin, wind=wind, dispersion=dispersion))
    assert result["operation.population.mean_density_per_km2"] == pytest.approx(density, rel=0.04)


def test_a_long_route_over_real_terrain_and_people(real):
    operation = {
        "route": str(real / "made_route.kml"),
        "speed_m_s": 20,
        "failure_rate_per_h": 1e-3,
        "size_m": 2,
        "population": {"file": str(real / "worldpop_neiba_2020_1km.tif"), "unit": "per_cell"},
    }
    result = run(scenario(operation, terrain={"file": str(real / "nasadem_neiba.tif")}))
    assert result["operation.length_m"] == pytest.approx(21843.466, rel=1e-4)
    samples = result.details["dispersion"].to_frame()
    assert np.ptp(samples["touchdown.altitude_msl_m"]) > 500
    # It sinks at 1 m/s from its own height over the ground, wherever that is.
    assert np.median(abs(samples["touchdown.time_s"] - samples["operation.height_m"])) < 0.5


def test_a_route_with_a_loiter_is_exported_with_its_circle(tmp_path):
    waypoints = [{"east_north_m": [0, 0]}, {"east_north_m": [900, 0], "loiter_radius_m": 100}]
    operation = along([], route={"waypoints": waypoints})
    scenario = {"study": "recovery", **SINKER, "origin_lat_lon_deg": [47, 8]}
    result = run(scenario | {"operation": operation, "dispersion": {"samples": 500}})
    result.save(tmp_path / "out")
    features = json.loads((tmp_path / "out" / "operation.geojson").read_text())["features"]
    kinds = {x["properties"]["name"]: x["geometry"]["type"] for x in features}
    assert (kinds["route"], kinds["flight geography"]) == ("LineString", "Polygon")
