"""`Spelling`: the one way to write the path of each of a scenario's values."""

import re
from typing import Any

from phugoid import paths


class Spelling:
    """Writes a path as the models do: in the scenario's letter case, and canopies by name.

    Attributes
    ----------
    values
        Those of the flight, by path.
    """

    def __init__(self, scenario: Any) -> None:
        document = scenario.model_dump(exclude={"dispersion", "limits", "terrain"})
        canopies = (document.get("recovery") or document).get("canopies", [])
        self._canopies = [canopy["name"] for canopy in canopies]
        self.values = dict(paths.leaves(document))
        self._known = {path.lower(): path for path in sorted(self.values)}

    def __call__(self, path: str) -> str:
        path = re.sub(r"(?<!canopies)\.(\d{1,9})(?=$|[.\[])", r"[\1]", path.strip())
        found = re.search(r"canopies([.\[](\d{1,9})\]?)(?=$|\.)", path)
        named = found and found[1].removeprefix(".") in self._canopies
        if found and not named and int(found[2]) < len(self._canopies):
            path = path.replace(found[1], f".{self._canopies[int(found[2])]}", 1)
        return path if path in self.values else self._known.get(path.lower(), path)
