"""Every trainer, by the name that `method` takes."""

from spinpool.learn.trainers import cd, field_spsa, joint_pcd, machine_bbvi, pcd, plain_spsa

TRAINERS = {
    "field-spsa": field_spsa.TRAINER,
    "spsa": plain_spsa.TRAINER,
    "bbvi": machine_bbvi.TRAINER,
    "cd": cd.TRAINER,
    "pcd": pcd.TRAINER,
    "joint-pcd": joint_pcd.TRAINER,
}
"""The `Trainer` of each method of `train`, by the method's name. Add an entry for a method of your own."""
DEFAULT_METHOD = next(iter(TRAINERS))
