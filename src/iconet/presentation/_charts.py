"""Charts as image files. Altair and its converter are slow to import, so each chart imports them itself."""

import os
from functools import partial
from typing import Any

from iconet._atomic import write_file
from iconet.presentation._table_files import kind_of

IMAGE_KINDS = (".png", ".svg", ".pdf")
BLUE, ORANGE = "#08519c", "#b34700"  # These stay apart for colour-blind readers.


def as_svg(chart: Any) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(chart.properties(padding=16).configure_view(stroke=None).to_dict())


def save_chart(chart: Any, path: str | os.PathLike[str]) -> None:
    save_svg(as_svg(chart), path)


def save_svg(svg: str, path: str | os.PathLike[str]) -> None:
    """As the kind of image that the path names."""
    import vl_convert

    kind = kind_of(path, IMAGE_KINDS)
    convert = {".svg": str, ".png": partial(vl_convert.svg_to_png, scale=2), ".pdf": vl_convert.svg_to_pdf}
    write_file(path, convert[kind](svg))  # type: ignore[operator]
