"""Test inputs for the controls. The engine stops at each jump, so none is smeared or missed."""

from phugoid.math import Value, where


def step(time: Value, *, start: Value, change: Value) -> Value:
    """Return zero before ``start``, and ``change`` from then on. Give ``model.time`` as time.

    Parameters
    ----------
    time
        In s: ``model.time`` for a control law, or numbers.
    start
        The time of the jump, in s.
    change
        Its size, in the unit of the control.

    Returns
    -------
    Expression, float or ndarray
        To add to the control's trim.

    Examples
    --------
    >>> import numpy as np
    >>> step(np.arange(4.0), start=2, change=0.1)
    array([0. , 0. , 0.1, 0.1])
    """
    return where(time < start, 0.0, change)


def doublet(time: Value, *, start: Value, width: Value, amplitude: Value) -> Value:
    """Return ``amplitude`` for ``width`` seconds, its opposite for as long, and otherwise zero.

    Parameters
    ----------
    time
        In s: ``model.time`` for a control law, or numbers.
    start
        When the first half begins, in s.
    width
        Of each half, in s.
    amplitude
        Of the first half, in the unit of the control.

    Returns
    -------
    Expression, float or ndarray
        To add to the control's trim.

    Examples
    --------
    >>> import numpy as np
    >>> doublet(np.arange(6.0), start=1, width=2, amplitude=0.5)
    array([ 0. ,  0.5,  0.5, -0.5, -0.5,  0. ])
    """
    beginning = step(time, start=start, change=amplitude)
    reversal = step(time, start=start + width, change=amplitude)
    end = step(time, start=start + 2 * width, change=amplitude)
    return beginning - 2 * reversal + end
