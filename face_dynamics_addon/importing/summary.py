"""What an import did, in words for the status bar and the sidebar."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...core.phrases import listing


@dataclass(frozen=True)
class ImportSummary:
    name: str
    first: int
    last: int
    """The frames that the take covers."""
    seconds: float
    matched: tuple[str, ...]
    left: tuple[str, ...]
    """Measured channels that the rig has nothing for."""
    silent: tuple[str, ...]
    """Measured channels that stay at zero."""
    head: bool
    """Whether the take turns the head."""
    replaced: tuple[str, ...]
    """Keys and bones that were animated already."""
    lost: tuple[tuple[float, float], ...]
    """The frames of the first and last sample of each stretch of lost tracking that was too long to bridge."""
    notes: tuple[str, ...] = ()

    @property
    def extent(self) -> str:
        matched = f"{len(self.matched)} of {len(self.matched) + len(self.left)} channels matched"
        head = ", with head motion" if self.head else ""
        return f"Frames {self.first} to {self.last} ({self.seconds:.1f} s): {matched}{head}."

    @property
    def findings(self) -> list[str]:
        lists = {
            "No target": self.left,
            "No signal": self.silent,
            "Keys replaced on these frames": self.replaced,
            "Held where tracking was lost": [f"{first:.0f}-{last:.0f}" for first, last in self.lost],
        }
        return [f"{heading}: {listing(names)}." for heading, names in lists.items() if names]

    def noting(self, notes: Iterable[str]) -> "ImportSummary":
        return replace(self, notes=(*self.notes, *notes))

    def __str__(self) -> str:
        return " ".join([f'Imported "{self.name}".', self.extent, *self.findings])
