"""LU with partial pivoting, which kernels call for blocks too large to eliminate symbolically."""

from phugoid.engine.driver.memory import FloatPointer, compiled, floats_at
from phugoid.engine.methods.linear import FACTOR, SOLVE

# The words of a request; see `phugoid.engine.methods.linear.Exchange`.
_TASK = 0  # FACTOR or SOLVE
_SIZE = 1  # the number of unknowns
_MATRIX = 2  # the position of the matrix, by rows; its pivots follow it
_NUMBERS = 3  # from here on: the entries to factor, or the right-hand side


def eliminate(address: int) -> int:
    """Carry out the request written at ``address``, if that is not 0."""
    if address:
        request = floats_at(address, 0)
        numbers = floats_at(address, _NUMBERS)
        size = int(request[_SIZE])
        matrix = floats_at(address, int(request[_MATRIX]))
        pivots = floats_at(matrix, size * size)
        if request[_TASK] == FACTOR:
            # The numbers are a count, that many places in the matrix, and a value for each place.
            count = int(numbers[0])
            for place in range(size * size):
                matrix[place] = 0.0
            for entry in range(1, count + 1):
                matrix[int(numbers[entry])] = numbers[count + entry]
            _factor(matrix, pivots, size)
            request[_TASK] = SOLVE
        else:
            _solve(matrix, pivots, size, numbers)
    return 0


@compiled
def _factor(matrix: FloatPointer, pivots: FloatPointer, size: int) -> None:
    """Replace a matrix with its factors, and note which row each was swapped with."""
    for k in range(size):
        best = k
        for row in range(k + 1, size):
            if abs(matrix[row * size + k]) > abs(matrix[best * size + k]):
                best = row
        pivots[k] = best
        pivot_row = floats_at(matrix, k * size)
        best_row = floats_at(matrix, best * size)
        for column in range(size):
            pivot_row[column], best_row[column] = best_row[column], pivot_row[column]
        for row in range(k + 1, size):
            lower_row = floats_at(matrix, row * size)
            multiple = lower_row[k] / pivot_row[k]
            lower_row[k] = multiple
            if multiple:
                for column in range(k + 1, size):
                    lower_row[column] -= multiple * pivot_row[column]


@compiled
def _solve(matrix: FloatPointer, pivots: FloatPointer, size: int, vector: FloatPointer) -> None:
    """Replace a right-hand side with the solution, given what `_factor` left."""
    for k in range(size):
        other = int(pivots[k])
        vector[k], vector[other] = vector[other], vector[k]
    for row in range(size):
        total = vector[row]
        for column in range(row):
            total -= matrix[row * size + column] * vector[column]
        vector[row] = total
    for row in range(size - 1, -1, -1):
        total = vector[row]
        for column in range(row + 1, size):
            total -= matrix[row * size + column] * vector[column]
        vector[row] = total / matrix[row * size + row]
