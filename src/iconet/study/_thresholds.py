"""How many people, or levels, are enough."""

LEAST_PEOPLE = 20  # Who have each cause and outcome. Fewer cannot show even a strong straight-line effect.
FEWEST = 10  # People who must hold a level before an average is given for moving everyone there.
SMALLEST_CELL = 5  # People who must share a value before a model may hold it: the usual rule of disclosure control.
FEW_LEVELS = 12  # A scale with no more levels than this has its people counted at each.
