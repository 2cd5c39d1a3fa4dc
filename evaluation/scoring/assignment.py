"""Maximum-weight one-to-one assignment.

SciPy has this, but importing it costs more than a whole report, and it would round the large
integer weights that keep ranked preferences exact.
"""

from collections.abc import Sequence


def best_assignment(weights: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """(row, column) pairs of the greatest total weight, as many as the shorter side has."""
    if not weights or not weights[0]:
        return []
    if len(weights) > len(weights[0]):
        flipped = best_assignment(list(zip(*weights, strict=True)))
        return sorted((row, column) for column, row in flipped)
    return own_favourites(weights) or _augment(weights)


def own_favourites(weights: Sequence[Sequence[float]]) -> list[tuple[int, int]] | None:
    """The best assignment, if no two of the shorter side have the same favourite."""
    if len(weights) > len(weights[0]):
        flipped = own_favourites(list(zip(*weights, strict=True)))
        return flipped and sorted((row, column) for column, row in flipped)
    favourites = [row.index(max(row)) for row in weights]
    return list(enumerate(favourites)) if len(set(favourites)) == len(favourites) else None


def _augment(weights: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """The Hungarian method: seat one row at a time along its cheapest chain of swaps."""
    columns = range(len(weights[0]))
    row_price = [max(row) for row in weights]
    column_price = [0 for _ in columns]
    owner: dict[int, int] = {}
    seat: dict[int, int] = {}
    free = list(columns)
    for newcomer, own_weights in enumerate(weights):
        # Most rows find a favourite still free, and need no search.
        favourite = next((c for c in free if own_weights[c] == row_price[newcomer]), None)
        if favourite is not None:
            owner[favourite], seat[newcomer] = newcomer, favourite
            free.remove(favourite)
            continue
        distance = [row_price[newcomer] + column_price[c] - own_weights[c] for c in columns]
        reached_from = [newcomer for _ in columns]
        open_columns, settled = list(columns), []
        while True:
            # Among equals a free column ends the search, which keeps many equal calls cheap.
            nearest = min(open_columns, key=lambda c: (distance[c], c in owner))
            if nearest not in owner:
                break
            open_columns.remove(nearest)
            settled.append(nearest)
            row = owner[nearest]
            for column in open_columns:
                via = distance[nearest] + row_price[row] + column_price[column]
                if via - weights[row][column] < distance[column]:
                    distance[column], reached_from[column] = via - weights[row][column], row
        row_price[newcomer] -= distance[nearest]
        for column in settled:
            column_price[column] += distance[nearest] - distance[column]
            row_price[owner[column]] -= distance[nearest] - distance[column]
        free.remove(nearest)
        vacant: int | None = nearest
        while vacant is not None:
            row = reached_from[vacant]
            owner[vacant] = row
            seat[row], vacant = vacant, seat.get(row)
    return sorted(seat.items())
