"""The naming schemes that are known. Each channel takes the first row whose keys a rig has."""

from . import arkit, character_creator, daz, facial_muscles, mblab, mmd, rocketbox, vroid

ROWS = (
    *arkit.ROWS,
    *character_creator.ROWS,
    *daz.ROWS,
    *rocketbox.ROWS,
    *mblab.ROWS,
    *vroid.ROWS,
    *mmd.ROWS,
    *facial_muscles.ROWS,
    *arkit.REGROUPED,
)
