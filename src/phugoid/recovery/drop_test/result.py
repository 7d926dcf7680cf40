"""`DropTest`: what the analysis of a drop test finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from phugoid.display import described, show_figure
from phugoid.math import FloatArray
from phugoid.paths import PathAccess
from phugoid.recovery.drop_test.figures import draw_drop_log, draw_drop_residuals
from phugoid.recovery.drop_test.heights import CorrectedLog

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from phugoid.solve import Fit


class ErrorFractions(NamedTuple):
    """How far the drag area may be off, as a fraction of it, for each cause."""

    log: float  # noise, drift and gusts, as the residuals show them
    vertical_wind: float
    temperature: float
    pressure: float
    mass: float
    total: float  # their root sum of squares


class CanopyDrag(NamedTuple):
    """The drag area without the body's."""

    cds_m2: float
    interval_m2: tuple[float, float]
    drag_coefficient: float | None  # on the nominal diameter, if that is given


class DropSinkRates(NamedTuple):
    """The steady sink rate with the fitted drag area."""

    mean_m_s: float  # in the window
    ground_m_s: float  # in the air at the site's ground
    sea_level_m_s: float  # in standard air


class DropWindow(NamedTuple):
    """The part of the log that was fitted. A pair holds the values at its start and its end."""

    time_s: tuple[float, float]
    height_agl_m: tuple[float, float]
    density_kg_m3: tuple[float, float]
    samples: int  # the heights that were used
    outliers: int  # the heights that were left out
    automatic: bool  # whether it was found, and not given


class DropResiduals(NamedTuple):
    """How far the log is from the fitted descent."""

    rms_m: float
    largest_m: float


@dataclass(frozen=True, eq=False)
class DropTest(PathAccess):
    """The result of `analyse_drop`. ``test["canopy.cds_m2"]`` follows a dotted path.

    Attributes
    ----------
    cds_m2, interval_m2
        The drag area of body and canopy together, and its interval with all allowances. For a safe
        sink rate, design with the lower end.
    log_interval_m2
        The interval from the log's scatter alone.
    confidence
        The probability that the intervals stand for.
    error_fractions
        The relative errors due to ``log``, ``vertical_wind``, ``temperature``, ``pressure`` and
        ``mass``, and their ``total``.
    canopy
        Without the body: ``cds_m2``, ``interval_m2``, and with a diameter ``drag_coefficient``.
    sink_rate
        ``mean_m_s`` in the window, ``ground_m_s`` at the site, ``sea_level_m_s`` in standard air.
    window
        ``time_s``, ``height_agl_m`` and ``density_kg_m3`` at both ends; the counts ``samples`` and
        ``outliers``; and whether it was found, ``automatic``.
    residuals
        ``rms_m`` and ``largest_m``. `to_frame` has all of them.
    warnings
        Sentences that a reader of the result must see.
    log
        The ``times`` in s, with the true ``heights`` above the ground and ``altitudes`` in m.
    fit
        The `Fit` of the simulated descent.
    """

    cds_m2: float
    interval_m2: tuple[float, float]
    log_interval_m2: tuple[float, float]
    confidence: float
    error_fractions: ErrorFractions
    canopy: CanopyDrag
    sink_rate: DropSinkRates
    window: DropWindow
    residuals: DropResiduals
    warnings: tuple[str, ...]
    log: CorrectedLog
    fit: Fit

    def columns(self) -> dict[str, FloatArray]:
        """Return the log and the fitted descent in the window, as arrays.

        Returns
        -------
        dict
            ``time_s``, ``height_agl_m``, ``fitted_height_agl_m`` and ``residual_m``. An outlier's
            height and residual are NaN.
        """
        ground = self.log.ground_elevation
        return {
            "time_s": self.fit.times,
            "height_agl_m": self.fit.observed["altitude"] - ground,
            "fitted_height_agl_m": self.fit.run.at(self.fit.times)["altitude"] - ground,
            "residual_m": self.fit.residuals["altitude"],
        }

    def to_frame(self) -> pandas.DataFrame:
        """Return `columns` as a table.

        Returns
        -------
        pandas.DataFrame
            With a row for each height in the window.
        """
        import pandas

        return pandas.DataFrame(self.columns())

    def plot(self) -> Figure:
        """Draw the log with the window and the fitted descent, and below it the residuals.

        Returns
        -------
        matplotlib.figure.Figure
            With those two sets of axes.
        """

        def draw(figure: Figure) -> None:
            upper, lower = figure.subplots(2, sharex=True, height_ratios=[2, 1])
            draw_drop_log(upper, self.log, self.window.time_s, self.fit)
            draw_drop_residuals(lower, self.fit)
            upper.set_xlabel("")

        return show_figure(draw, (9.0, 6.0))

    def __repr__(self) -> str:
        return described(
            self,
            cds_m2=self.cds_m2,
            interval_m2=self.interval_m2,
            confidence=self.confidence,
            warnings=self.warnings,
        )
