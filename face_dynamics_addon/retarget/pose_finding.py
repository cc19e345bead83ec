"""When a rig has to be measured for poses, and what becomes of its links then."""

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.errors import FaceDynamicsError
from ...core.poses.pose import Pose
from ...core.progress import Progress
from ...core.retarget.links import Link, pose_link
from ..properties.mapping import mapping_settings
from ..scene.animation.actions import drivers
from ..scene.armature.constraints import control_of, hangs_from
from ..scene.character import keys_of
from .binding import Binding
from .joints.skeleton import find_jaw
from .linking import size_of
from .rig import FaceRig
from .targets import target_of

_POSABLE = tuple(name for name in CHANNELS if not name.startswith(("eyeLook", "tongue")))
_ESSENTIAL = frozenset({"eyeBlinkLeft", "eyeBlinkRight", "jawOpen"})
_FEW = 5  # A rig that lacks only this many other channels is not measured until the user asks.
_FACE_BONES = 2  # besides the jaw and eyes, from which a face counts as made of bones


def needs_measuring(binding: Binding, retry: bool = False) -> bool:
    """Whether the links leave channels that the rig's controls may make. Only `retry` tries the same rig twice."""
    rig = binding.rig
    if rig.measured or (not retry and mapping_settings(rig.face).measured_size == size_of(rig.face)):
        return False
    linked = {link.channel for link in binding.links if link.target and target_of(rig, link).exists()}
    left = set(_POSABLE) - linked
    if len(left) <= _FEW and left.isdisjoint(_ESSENTIAL):
        return False
    return not linked or _has_face_bones(rig) or _has_unlinked_drivers(binding)


def measure(binding: Binding, progress: Progress, landmarks: Floats | None = None) -> None:
    """Give the binding poses for the channels that names leave. Nothing is stored.

    Raises FaceDynamicsError if no human face is found, and leaves the binding as it was.
    """
    from .posing import find_poses  # It loads the face model and SciPy.

    rig, named = binding.rig, (link for link in binding.automatic if link.kind in {"KEY", "PROPERTY"})
    taken = {link.channel for link in named if link not in rig.measured and target_of(rig, link).works()}
    poses = find_poses(rig, [name for name in CHANNELS if name not in taken], progress, landmarks)
    binding.use_measured([_link(channel, pose) for channel, pose in poses.items() if pose.offsets])


def measure_if_human(binding: Binding, progress: Progress) -> list[str]:
    """`measure`, for a job that goes on without poses if the face cannot be fitted. Returns notes for the user."""
    try:
        measure(binding, progress)
    except FaceDynamicsError as error:
        binding.use_measured([])
        return [f"The rig's controls have no poses yet. {error} Measure Rig, under Mapping, tries again."]
    return []


def _link(channel: str, pose: Pose) -> Link:
    """A pose of one key is a plain link to it, which also plays through the key's driver."""
    (control, offset), *others = pose.offsets
    is_key = control.kind == "key" and not control.object and not others
    return Link(channel, control.name, round(offset, 3)) if is_key else pose_link(channel, pose)


def _has_face_bones(rig: FaceRig) -> bool:
    if not rig.armature or not (head := rig.skeleton.head):
        return False
    known = {find_jaw(rig.armature), *rig.skeleton.eyes.values(), *rig.skeleton.controls()}
    bones = (rig.bone(group.name) for group in rig.face.vertex_groups)
    others = (
        bone for bone in bones if bone and bone.part.bone.use_deform and known.isdisjoint({bone, control_of(bone)})
    )
    return sum(hangs_from(bone, head) for bone in others) >= _FACE_BONES


def _has_unlinked_drivers(binding: Binding) -> bool:
    """Whether more of the face's driven keys have no link than have one, as behind a control board."""
    linked = {slider.path for slider in binding.routing.driven}
    driven = {curve.data_path for curve in drivers(keys_of(binding.face))}
    return len(driven - linked) > max(len(linked), _FEW)
