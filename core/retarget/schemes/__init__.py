"""The naming schemes that are known. Each channel takes the first row whose keys a rig has."""

from . import arkit, character_creator, daz, facial_muscles, mblab, mmd, rocketbox, vroid

SCHEMES = (arkit, character_creator, daz, rocketbox, mblab, vroid, mmd, facial_muscles)
"""To add a scheme, write its `ROWS` in a module, as `row.py` describes, and list it here."""
ROWS = (*(row for scheme in SCHEMES for row in scheme.ROWS), *arkit.REGROUPED)
