"""`spinpool up`: a whole pool on one machine."""
