import numpy as np
import pymap3d
import pytest

from phugoid import InputError
from phugoid.world.earth import EQUATORIAL_RADIUS, GRAVITATIONAL_PARAMETER, J2, Earth
from phugoid.world.geodesy import to_lat_lon


def test_places_all_over_the_globe_agree_with_pymap3d():
    random = np.random.default_rng(1)
    for _ in range(100):
        origin, (latitude, longitude) = random.uniform([-90, -180], [90, 180], (2, 2))
        altitude = random.uniform(-1e3, 1e6)
        position = pymap3d.geodetic2ned(latitude, longitude, altitude, *origin, 0.0)
        place = Earth().site(*np.radians(origin)).place(position)
        assert place.altitude == pytest.approx(altitude, abs=1e-6)
        assert np.degrees(place.latitude_longitude) == pytest.approx(
            [latitude, longitude], abs=1e-7
        )
        assert place.earth_centred == pytest.approx(
            pymap3d.geodetic2ecef(latitude, longitude, altitude), abs=1e-6
        )
        higher, northern = (
            np.subtract(pymap3d.geodetic2ned(x, longitude, y, *origin, 0.0), position)
            for x, y in ((latitude, altitude + 1), (latitude + 1e-5, altitude))
        )
        assert place.ned_axes @ higher == pytest.approx([0, 0, -1], abs=1e-7)
        assert place.ned_axes @ northern / np.linalg.norm(northern) == pytest.approx(
            [1, 0, 0], abs=1e-6
        )


def test_altitude_near_the_site_is_not_rounded_like_the_earths_radius():
    site, steps = Earth().site(0.9, 0.1), 1e-3 * np.arange(20)
    altitudes = [site.place([100 + x, 50 + x, -1.0]).altitude for x in steps]
    assert np.abs(np.diff(altitudes, 3)).max() < 1e-12


@pytest.mark.parametrize("latitude", [90, -90])
def test_the_poles_have_axes(latitude):
    place = Earth().site(np.radians(latitude), 0.3).place([0, 0, -500.0])
    assert place.altitude == pytest.approx(500, abs=1e-8)
    assert place.ned_axes == pytest.approx(np.eye(3), abs=1e-9)


def test_j2_gravitation_is_the_gradient_of_its_potential():
    site, position = Earth().site(0.7, 0.2), np.array([2e5, -3e5, -1e5])

    def potential(at):
        centred = site.place(at).earth_centred
        r = np.linalg.norm(centred)
        legendre = 1.5 * (centred[2] / r) ** 2 - 0.5
        return GRAVITATIONAL_PARAMETER / r * (1 - J2 * (EQUATORIAL_RADIUS / r) ** 2 * legendre)

    slope = [(potential(position + x) - potential(position - x)) / 20 for x in 10 * np.eye(3)]
    assert site.place(position).gravitation == pytest.approx(slope, abs=1e-8)


@pytest.mark.parametrize(("latitude", "normal"), [(0, 9.7803253), (45, 9.8061978), (90, 9.8321849)])
def test_a_plumb_line_feels_normal_gravity(latitude, normal):
    fall = Earth().site(np.radians(latitude), 0.0).place(np.zeros(3)).free_fall(np.zeros(3))
    assert fall == pytest.approx([0, 0, normal], abs=1.5e-4)  # what J4 would add


def test_the_choices_are_separate():
    def fall(**choices):
        return Earth(**choices).site(np.pi / 2, 0.0).place([0, 0, -1e4]).free_fall([100.0, 0, 0])

    assert fall(shape="flat") == pytest.approx([0, 0, 9.80665])
    assert fall(shape="flat", rotating=True) == pytest.approx([0, 200 * 7.292115e-5, 9.80665])
    assert fall(shape="flat", gravity="j2")[2] == pytest.approx(fall()[2])
    assert fall(rotating=False, gravity="constant") == pytest.approx([0, 0, 9.80665])
    assert fall(shape="sphere", radius_m=1e4, gravity_m_s2=8.0)[2] == pytest.approx(2.0)
    with pytest.raises(InputError, match='Add gravity = "constant"'):
        Earth(gravity_m_s2=9.81)


@pytest.mark.parametrize("origin", [(52.5, -1.9), (-17, 179.99), (0, 359), (-89.9, 20), (90, 0)])
def test_latitude_and_longitude_lead_back_to_the_tangent_plane(origin):
    generator = np.random.default_rng(0)
    east, north = generator.uniform(-1, 1, (2, 500)) * np.geomspace(1, 3e5, 500)
    latitude, longitude = to_lat_lon(east, north, origin, 3000)
    height = pymap3d.enu2geodetic(east, north, 0 * east, *origin, 3000)[2]
    back = pymap3d.geodetic2enu(latitude, longitude, height, *origin, 3000)
    assert np.hypot(back[0] - east, back[1] - north).max() < 1e-4
    assert ((longitude >= -180) & (longitude < 180)).all()
