"""`spinpool reproduce`: the denoising and blackout study of Denil and de Freitas (2011), through the pool."""
