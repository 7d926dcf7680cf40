"""The safety case of a whole flight: a failure anywhere on it, on any day.

``setup`` and ``limits`` hold what the user gives. A ``scene`` has the days of ``weather`` and the
places of ``starts``. ``subject`` draws one of each, lets the vehicle ``fly_on``, and flies its
descent; ``nominal`` hands that to the one assessment of a recovery. ``assessment`` adds the figures
of the whole flight: ``breaches``, ``buffers``, ``exposure``, ``go_no_go`` and ``rules``.
"""
