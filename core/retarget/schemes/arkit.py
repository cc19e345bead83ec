"""ARKit's own names, and those of rigs that split its channels or join them."""

from ...channels import CHANNELS, opposite
from .row import rows

ROWS = rows(*((channel, channel) for channel in CHANNELS))

_PAIRS = [name.removesuffix("Left") for name in CHANNELS if name.endswith("Left")]

REGROUPED = rows(
    *((channel, f"{channel}*") for channel in CHANNELS if opposite(channel) == channel),
    ("jawLeft", "Jaw Left-Right"),
    ("jawRight", "Jaw Left-Right", -1),
    ("mouthLeft", "Mouth Left-Right"),
    ("mouthRight", "Mouth Left-Right", -1),
    ("mouthSmile*", "Smile*"),
    ("mouthFrown*", "Frown*"),
    # One key for both eyes cannot look in or out, nor one for the jaw or mouth go both ways.
    *((f"{pair}*", pair, 0.5) for pair in _PAIRS if pair not in ("jaw", "mouth", "eyeLookIn", "eyeLookOut")),
    ("eyeBlink*", "Eyes Closed", 0.5),
    ("mouthSmile*", "Smile", 0.5),
    ("mouthFrown*", "Frown", 0.5),
    ("jawOpen", "Mouth Open"),
    ("jawOpen", "viseme_aa"),
)
