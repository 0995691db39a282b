"""Probes a sampler with problems whose distribution is known, to see what it really samples."""

from spinpool.calibration.probes import Calibration, measure

__all__ = ["Calibration", "measure"]
