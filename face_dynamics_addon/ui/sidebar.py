"""The sidebar's panels from top to bottom, which is the order of the work."""

from .analyzing import analysis_panel
from .exporting import export_panel
from .live import live_panel
from .mapping import mapping_panel, pose_panel
from .muscles import muscles_panel
from .simulation import simulate_panel, tissue_panel, touch_panel
from .start import half_face_panel, start_panel
from .takes import takes_panel

PANELS = (
    start_panel,
    half_face_panel,
    muscles_panel,
    takes_panel,
    live_panel,
    pose_panel,
    mapping_panel,
    tissue_panel,
    touch_panel,
    simulate_panel,
    analysis_panel,
    export_panel,
)
