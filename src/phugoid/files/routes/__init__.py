"""Reads the routes of ground stations and maps, recognised by their content.

``plan`` and ``waypoint_list`` read MAVLink items, which ``mission`` flies through. ``lines`` reads
drawn lines, and ``dji`` waylines.
"""

from phugoid.files.routes.reader import read_route

__all__ = ["read_route"]
