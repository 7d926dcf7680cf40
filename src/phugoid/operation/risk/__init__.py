"""The safety case of a whole flight: a failure anywhere on it, on any day.

``setup`` and ``limits`` hold what the user gives. ``weather`` picks the days, ``starts`` the places,
and ``fly_on`` carries the vehicle to where it falls. ``subject`` joins them to a descent, and
``nominal`` hands that to the one assessment of a recovery. ``assessment`` adds the figures per hour
and per flight, with ``breaches``, ``exposure``, ``go_no_go`` and ``rules``.
"""
