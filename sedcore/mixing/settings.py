"""What a user can choose about a mixed corpus."""

from dataclasses import dataclass

from sedcore.data.labels import Seconds
from sedcore.data.layout import SPLITS
from sedcore.errors import require

ESC_SOURCE = r"^\d+-(\d+)-[A-Z]+\b"
"""Finds the source in a name of the form FOLD-SOURCE-TAKE."""
MAX_CLIPS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class MixSettings:
    weak: int = 200
    unlabeled: int = 1200
    strong: int = 200
    validation: int = 200
    test: int = 400
    seconds: Seconds = 5.0
    sample_rate: int = 16_000
    snr_db: tuple[float, float] = (6.0, 30.0)
    """The range of an event's level above the background."""
    seed: int = 0

    def __post_init__(self) -> None:
        for split in SPLITS:
            least = int(split in ("weak", "validation"))
            clips = getattr(self, split)
            require(self, split, least <= clips <= MAX_CLIPS, f"from {least} to {MAX_CLIPS:,}")
        require(self, "seconds", 0.5 <= self.seconds <= 600, "from 0.5 to 600")
        require(self, "sample_rate", 4_000 <= self.sample_rate <= 384_000, "from 4000 to 384000")
        low, high = self.snr_db
        require(self, "snr_db", -60 <= low <= high <= 60, "a rising pair within ±60")

    @property
    def splits(self) -> list[str]:
        return [split for split in SPLITS if getattr(self, split)]
