"""Probes a sampler with problems whose law is known, to see what it really samples."""

from spinpool.calibration.probes import Calibration, measure

__all__ = ["Calibration", "measure"]
