"""A face's poses: measuring the rig for them, previewing a channel, and setting, mirroring and correcting one."""

from collections import defaultdict

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.channels import CHANNELS, INDEX, opposite
from ...core.errors import FaceDynamicsError
from ...core.poses.pose import ControlChannel, Pose
from ...core.progress import Progress, no_progress
from ...core.retarget.links import Link, pose_link
from ...core.takes.cleanup import Performance
from ...core.takes.take import unmeasured
from ..edits import follows_edits
from ..face.anatomy import find_bound_meshes, read_anatomy, write_driven_copies
from ..properties.mapping import mapping_settings
from ..retarget.binding import Binding, bind
from ..retarget.control_channels import joint_of, read_offsets, sliders_of
from ..retarget.evaluation import current_pose
from ..retarget.pose_finding import measure
from ..retarget.preview_record import Held, end_preview, put_back, read_held, write_held
from ..retarget.routing import Routing
from ..scene.mesh import shape_keys
from ..scene.mesh.reading import require_whole
from ..scene.sliders import Slider, set_sliders
from ..takes.animated import require_local
from ..takes.base_animation import TakePlayback
from .controls import face_controls, holding, neutral_values
from .corrective import missing_shape
from .mirroring import mirrored_pose

_UNMOVED = 1e-6  # An offset below this is a rounding error.
_UNTURNED, _UNSHIFTED = 5e-4, 1e-4  # Radians, and bone lengths. An imported rig rests about so far from its rest pose.


@follows_edits
def measure_rig(
    face: Object, scene: Scene, progress: Progress = no_progress, landmarks: Floats | None = None
) -> list[Link]:
    """Find a pose for each channel that no name matches, and return those. Links that were set by hand stay.

    `landmarks` (8, 3) are in world space, on the character as it is posed. Without them the face is looked for.
    Raises FaceDynamicsError if there is no human face, or if no control makes any channel.
    """
    require_local(face)
    end_preview(face, scene)
    measure(binding := bind(face), progress, landmarks)
    if not binding.rig.measured:
        raise FaceDynamicsError(
            f'No control of "{face.name}" makes a channel that its keys lack. '
            "Unlock its face controls, or pose them and press Set Pose."
        )
    binding.store_links()
    return binding.rig.measured


@follows_edits
def preview(face: Object, scene: Scene, channel: str, weight: float = 1) -> None:
    """Show one channel alone at a weight from 0 to 1, and key nothing. At 0 the controls go back to where they were."""
    _require_channel(channel)
    end_preview(face, scene)
    if weight <= 0:
        return
    binding, base, frames = bind(face), TakePlayback(scene).base, np.full(2, scene.frame_current_final)
    weights = np.outer([0.0, 1.0], np.arange(len(CHANNELS)) == INDEX[channel])
    nowhere = unmeasured(2, 4), unmeasured(2, 3), np.full(4, np.nan), np.full(3, np.nan)
    has_targets = any(target.exists() for _, target in binding.routing.links)
    tracks = binding.tracks(Performance(frames, weights, *nowhere), frames, base).tracks if has_targets else []
    ends = {Slider(track.owner, track.path, track.index): track.values.tolist() for track in tracks}
    sliders = (slider for control in face_controls(binding) for slider in sliders_of(binding.rig, control))
    own = {at: float(base(at.owner, *at.channel, frames)[0]) for at in (*sliders, *ends) if not at.driver}
    write_held(face, held := {at: Held(value, *ends.get(at, (value, value))) for at, value in own.items()})
    scene.view_layers[0].update()  # Animation that is still to be evaluated would overwrite the preview.
    set_sliders({slider: each.start for slider, each in held.items()})
    mapping_settings(face).preview = weight  # which calls `blend_preview`


def blend_preview(face: Object, weight: float) -> None:
    """Show the previewed channel at another weight. It is quick enough for a slider."""
    held = read_held(face).items()
    set_sliders({at: each.start + weight * (each.end - each.start) for at, each in held if each.start != each.end})


@follows_edits
def set_pose(face: Object, scene: Scene, channel: str) -> Pose:
    """Make the face controls, as they stand, the channel's pose, put them back, and return the pose.

    They are counted from where the preview found them or, without one, from their own animation or rest pose.
    The channel keeps its keys and properties. Raises FaceDynamicsError if no control is posed.
    """
    _require_channel(channel)
    require_local(face)
    binding, now = bind(face), current_pose()
    rig, kept = binding.rig, [link for link in binding.links if link.channel == channel and not _is_posed(link)]
    linked = Routing(rig, kept).others()
    controls = [each for each in face_controls(binding) if linked.isdisjoint(sliders_of(rig, each))]
    neutral = neutral_values(binding, scene, controls)
    neutral |= {slider: each.start for slider, each in read_held(face).items() if slider in neutral}
    offsets = read_offsets(rig, controls, np.zeros(1), now, holding(neutral, now))
    pose = Pose.of({control: by[0] for control, by in offsets.items() if abs(by[0]) > _rounding(binding, control)})
    if not pose.offsets:
        raise FaceDynamicsError(
            f'No face control of "{face.name}" is posed. Move some to make {channel}, with Auto Keying off.'
        )
    put_back(
        scene,
        {slider: neutral[slider] for at, _ in pose.offsets for slider in sliders_of(rig, at) if slider in neutral},
    )
    end_preview(face, scene)
    _store(binding, pose_link(channel, pose))
    return pose


@follows_edits
def mirror_pose(face: Object, scene: Scene, channel: str) -> str:
    """Give the opposite channel the mirror image of this one's pose, and return that channel.

    Raises FaceDynamicsError if the channel has no side or no pose, or the other side has no controls.
    """
    _require_channel(channel)
    require_local(face)
    if (other := opposite(channel)) == channel:
        raise FaceDynamicsError(f"{channel} has no other side. Choose a channel that is Left or Right.")
    binding = bind(face)
    posed = _offsets([link for link in binding.links if link.kind == "POSE"], channel)
    if not (pose := mirrored_pose(binding.rig, Pose.of(posed), face_controls(binding))).offsets:
        raise FaceDynamicsError(
            f"{channel} has no pose that free controls can mirror. Pose {other}, and press Set Pose."
        )
    end_preview(face, scene)
    _store(binding, pose_link(other, pose))
    return other


@follows_edits
def add_corrective_key(face: Object, scene: Scene, channel: str, landmarks: Floats | None = None) -> str:
    """Add and link a shape key for what the channel's pose lacks of the face model's shape, and return its name.

    Lashes, brows and other meshes that lie on the skin get a driven copy.
    `landmarks` are as for `measure_rig`. Raises FaceDynamicsError if the key exists or the mesh cannot take one.
    """
    _require_channel(channel)
    shape_keys.require_editable(face)
    require_whole(face)
    if shape_keys.key_block(face, name := f"{channel} Corrective"):
        raise FaceDynamicsError(f'"{face.name}" already has the key "{name}". Delete it to make a new one.')
    binding = bind(face)
    links = [link for link in binding.links if (link.channel, link.target) != (channel, name)]
    if any(link.channel == channel and link.target and link.kind != "POSE" for link in links):
        raise FaceDynamicsError(f"{channel} has a link that is not a pose. Edit its shape there, or remove that link.")
    end_preview(face, scene)
    free = binding.routing.poses.controls
    offsets = {control: offset for control, offset in _offsets(links, channel).items() if control in free}
    shape, skin = missing_shape(binding.rig, channel, offsets, landmarks), read_anatomy(face)[0].skin
    bound_meshes = find_bound_meshes(face, skin)
    shape_keys.write_key(face, name, shape, (0, 1))
    write_driven_copies(face, bound_meshes, name, shape[skin.vertices], (0, 1))
    binding.store_links([*links, Link(channel, name)])
    return name


def _require_channel(channel: str) -> None:
    if channel not in INDEX:
        raise FaceDynamicsError(f'"{channel}" is not a channel. Use an ARKit name, such as mouthSmileLeft.')


def _rounding(binding: Binding, control: ControlChannel) -> float:
    """The largest offset with which a control is not posed."""
    joint = joint_of(binding.rig, control)
    if control.kind == "location" and joint and joint.bone:
        return max(_UNMOVED, _UNSHIFTED * float(joint.part.bone.length))
    return _UNTURNED if control.kind == "rotation" else _UNMOVED


def _is_posed(link: Link) -> bool:
    """Whether a new pose for the link's channel takes its place."""
    return link.kind in {"POSE", "JAW"} or not link.target


def _offsets(links: list[Link], channel: str) -> dict[ControlChannel, float]:
    """What the channel's poses add up to."""
    total: defaultdict[ControlChannel, float] = defaultdict(float)
    for link in (link for link in links if link.channel == channel and link.target):
        for control, offset in link.pose.offsets:
            total[control] += link.weight * offset
    return total


def _store(binding: Binding, new: Link) -> None:
    """Put a pose in the place of its channel's, and make it the active link."""
    replaced = [link.channel == new.channel and _is_posed(link) for link in binding.links]
    links = [link for link, goes in zip(binding.links, replaced, strict=True) if not goes]
    links.insert(place := [*replaced, True].index(True), new)
    binding.store_links(links)
    mapping_settings(binding.face).active_link = place
