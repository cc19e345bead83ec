"""How a naming scheme is written down."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One way to express a channel: all of these keys, each at this weight."""

    channel: str
    keys: tuple[str, ...]
    weight: float


def rows(*table: tuple[str, str] | tuple[str, str, float]) -> tuple[Row, ...]:
    """Rows from (channel, keys joined by " + ", and a weight if it is not 1).

    A channel that ends in `*` stands for its Left and its Right, and a `*` in its keys for the same side.
    A `*` in the keys of any other channel stands for both sides together.
    """
    found = []
    for channel, keys, *weight in table:
        for sides in (["Left"], ["Right"]) if "*" in channel else (["Left", "Right"],):
            names = dict.fromkeys(key.replace("*", f" {side} ") for key in keys.split(" + ") for side in sides)
            found.append(Row(channel.replace("*", sides[0]), tuple(names), weight[0] if weight else 1.0))
    return tuple(found)
