import warnings

import numpy as np
import pytest

from phugoid import Model, PhugoidWarning
from phugoid.dispersion import Flyer, Input, Outcomes, disperse


@pytest.fixture(scope="session")
def drifter():
    """Sinks at a steady rate with the wind: it lands after 100 / sink, at wind × that time."""
    model = Model("drifter")
    sink = model.parameter("sink", 5.0, bounds=(0, None))
    wind = model.parameter("wind", [4.0, 0.0])
    gusts = model.table("gusts", np.linspace(0, 100, 6), np.zeros(6))
    height, _ = model.state("h", 100.0), model.state("place", [0.0, 0.0])
    model.phase("fall", {"h": -sink, "place": [wind[0] + gusts(height), wind[1]]})
    model.event("landing", height, direction="falling", then="stop")
    return model


@pytest.fixture(scope="session")
def of_formulas():
    """Disperse plain arithmetic, so that statistics are tested without flying."""

    def run(formulas, distributions, **options):
        def fly(samples):
            values = formulas(**dict.fromkeys(inputs, np.zeros(1)) | samples)
            return Outcomes(values, np.zeros(len(next(iter(samples.values()))), bool))

        inputs = dict.fromkeys(distributions, Input(0.0))
        with warnings.catch_warnings(action="ignore", category=PhugoidWarning):
            return disperse(Flyer(inputs, fly), distributions, workers=1, **options)

    return run
