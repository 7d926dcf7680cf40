"""Map projections by their own formulas, and a writer of GeoTIFFs."""

import numpy as np
import rasterio
from rasterio import Affine

A = 6378137.0
F = 1 / 298.257223563
E = np.sqrt(F * (2 - F))
SITE = (47.2, 8.5)


def isometric(latitude):
    sine = np.sin(np.radians(latitude))
    return np.arctanh(sine) - E * np.arctanh(E * sine)


def utm(zone):
    """Krüger's series to the second order, good to a centimetre."""

    def project(latitude, longitude):
        n = F / (2 - F)
        w = np.arctan(np.sinh(isometric(latitude) + 1j * np.radians(longitude - 6 * zone + 183)))
        w += (n / 2 - 2 * n**2 / 3) * np.sin(2 * w) + 13 * n**2 / 48 * np.sin(4 * w)
        w *= 0.9996 * A / (1 + n) * (1 + n**2 / 4)
        return 500e3 + w.imag, w.real

    return project


def web_mercator(latitude, longitude):
    return A * np.radians(longitude), A * np.arctanh(np.sin(np.radians(latitude)))


def polar(latitude, longitude):
    """Universal polar stereographic, in which grid north is turned by the whole longitude."""
    rho = 2 * 0.994 * A * np.exp(-isometric(latitude))
    rho /= np.sqrt((1 + E) ** (1 + E) * (1 - E) ** (1 - E))
    return 2e6 + rho * np.sin(np.radians(longitude)), 2e6 - rho * np.cos(np.radians(longitude))


def degrees(latitude, longitude):
    return longitude % 360, latitude


def write(file, z, transform, crs="EPSG:4326", **options):
    z = z.reshape(-1, *z.shape[-2:])
    settings = {k: options.pop(k) for k in ("scales", "offsets", "units") if k in options}
    tags = options.pop("tags", {})
    size = dict(zip(("count", "height", "width"), z.shape, strict=True))
    place = {"transform": transform, "crs": crs, "dtype": z.dtype}
    with rasterio.open(file, "w", driver="GTiff", **size, **place, **options) as raster:
        raster.write(z)
        raster.update_tags(**tags)
        for name, value in settings.items():
            setattr(raster, name, [value])
    return file


def around(x, y, cell, cells=41):
    """A north-up grid, of which the middle cell's centre is at x and y."""
    return Affine(cell, 0, x - cell * cells / 2, 0, -cell, y + cell * cells / 2)
