"""A face's rig bound to the channels of a take: tracks for a whole take, a pose for one sample, and the way back."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress

import bpy
import numpy as np
from bpy.types import ID, Object, ShapeKey

from ...core.arrays import Floats
from ...core.channels import CHANNELS, INDEX
from ...core.errors import FaceDynamicsError
from ...core.retarget.links import Link
from ...core.retarget.sides import turns_eyeballs
from ...core.takes import metadata
from ...core.takes.cleanup import Performance
from ...core.takes.gaze import IS_GAZE
from ...core.takes.take import unmeasured
from ..scene.animation.tracks import Base
from ..scene.armature.joints import hides_pose
from ..scene.sliders import Slider, set_sliders
from . import linking
from .evaluation import current_pose
from .head_and_eyes import HeadAndEyes
from .posed_controls import Prior
from .rig import FaceRig, Retargeted
from .routing import RigControls, Routing, note
from .targets import KINDS, target_of


class Binding:
    """It works out each thing once, when first needed, so bind again after the rig or its mapping is edited."""

    def __init__(self, face: Object, poses: list[Link] | None = None) -> None:
        """`poses` stand in for the mapping's own, as for a take that was imported before those were edited."""
        self.face, self.rig, self._poses = face, FaceRig(face), poses
        self.head = HeadAndEyes(self.rig)
        self._controls: dict[tuple[frozenset[str], float, Base], tuple[RigControls, set[str], list[str]]] = {}
        self._first_pose = current_pose()
        self._applied: dict[Slider, float] = {}
        self._slider_at = cache(self._find_slider)
        self._seen: set[bytes] = set()
        """Which values were measured, in each of the samples so far."""
        self.is_measured = False
        """Whether `use_measured` has given it poses."""
        self.held = unmeasured(1, len(CHANNELS))
        """(1, 52): for each channel that poses controls, the last weight that `apply` was given."""

    @cached_property
    def automatic(self) -> list[Link]:
        """The links that the rig's names and shapes suggest. Each kind is offered the channels that are left."""
        links, working = list[Link](), list[Link]()
        for kind in KINDS.values():
            links += (found := kind.suggest(self.rig, working))
            working += (link for link in found if target_of(self.rig, link).works())
        return sorted(links, key=lambda link: link.channel)

    @cached_property
    def links(self) -> list[Link]:
        """The links in force: the automatic ones, with the user's edits."""
        links = linking.edited_links(self.face, self.automatic)
        return links if self._poses is None else [*(link for link in links if link.kind != "POSE"), *self._poses]

    def store_links(self, links: list[Link] | None = None) -> None:
        """Make these links, or those in force, the face's editable list."""
        linking.store_links(self.face, self.links if links is None else links, self.automatic)
        if self.is_measured:
            linking.store_measured(self.face, self.rig.measured)

    def use_measured(self, found: list[Link]) -> None:
        """Take these poses in place of those measured before, except for channels that the user has linked by hand."""
        edited = {link.channel for link in set(self.links) ^ set(self.automatic) if link.target}
        edited -= {link.channel for link in self.links if link in self.rig.measured}
        self.rig.measured, self.is_measured, self._controls = found, True, {}
        for name in ("automatic", "links", "routing", "_links_turn_eyeballs"):
            vars(self).pop(name, None)
        self.links = [link for link in self.links if link not in found or link.channel not in edited]

    def tracks(
        self, take: Performance, frames: Floats, base: Base, translation: bool = True, skip_empty: bool = False
    ) -> Retargeted:
        """The tracks that play a take at frames (S,), over the animation `base`. Nothing is changed.

        Without `translation` the head only rotates. With `skip_empty`, the other meshes' empty keys get no track.
        Raises FaceDynamicsError if the take has channels and the rig can play none of them.
        """
        measured = ~np.isnan(np.fmax.reduce(take.weights))
        gaze = take.weights if measured[IS_GAZE].any() and not self._links_turn_eyeballs else None
        tracks, shown, notes = [], set[str](), list[str]()
        if measured.any():
            key = frozenset(compress(CHANNELS, measured)), float(frames[0]), base
            if key not in self._controls:
                self._controls[key] = self._find_controls(*key)
            controls, shown, notes = self._controls[key]
            tracks = controls.tracks(take.weights, frames)
        if skip_empty:
            tracks = [each for each in tracks if not self.rig.is_idle(Slider(each.owner, each.path, each.index))]
        head = self.head.tracks(frames, take.rotations, take.translations if translation else None, gaze, base)
        head.used[metadata.WEIGHTS] |= [channel in shown for channel in CHANNELS]
        tracks = [track for track in (*tracks, *head.tracks) if track.has_values]
        resting = sorted(owner.name for owner in {track.owner for track in tracks} if hides_pose(owner))
        hidden = note("Rest Position hides the take on {}. Switch to Pose Position to see the bones move.", resting)
        return Retargeted(tracks, head.used, list(dict.fromkeys([*notes, *head.notes, *hidden])))

    def apply(self, sample: Performance) -> None:
        """Pose the rig for one sample, and key nothing. What the sample did not measure stays as it is.

        Bones and objects move from where the first sample found them. Keyed channels play again on a change of frame.
        """
        frames = np.zeros(1)
        if posed := [INDEX[channel] for channel in self.routing.poses.channels]:  # Poses share their controls.
            weights = sample.weights.copy()
            weights[:, posed] = np.where(np.isnan(weights), self.held, weights)[:, posed]
            self.held, sample = weights, replace(sample, weights=weights)

        measured = np.isnan(np.hstack([sample.weights, sample.rotations, sample.translations])).tobytes()
        if is_new := measured not in self._seen:
            self._rest_objects()
        try:
            tracks = self.tracks(sample, frames, self._first_pose).tracks
            if is_new:
                self.widen_keys()
                self._seen.add(measured)
            for track in tracks:
                slider, least, greatest = self._slider_at(track.owner, track.path, track.index)
                self._applied[slider] = min(max(track.values.item(), least), greatest)
        finally:
            set_sliders(self._applied)

    def _rest_objects(self) -> None:
        """Before the rig is read for channels that no sample had yet. An object's rest pose is wherever it stands."""
        if objects := [each for each in self._applied if each.joint and not each.joint.bone]:
            set_sliders({each: self._first_pose(each.owner, *each.channel, np.zeros(1)).item() for each in objects})
            bpy.context.view_layer.update()

    def _find_slider(self, owner: ID, path: str, index: int) -> tuple[Slider, float, float]:
        """With its limits. Its first pose is read now, before it is overwritten."""
        self._first_pose(owner, path, index, np.zeros(1))
        slider = Slider(owner, path, index)
        return slider, *slider.limits

    def read(self, frames: Floats, evaluate: Base, base: Base, prior: Prior | None = None) -> Floats:
        """(S, 59): the weights, rotations and translations that `evaluate` plays. Joints are read against `base`.

        Poses are read as changes to `prior`.
        """
        weights = self.routing.read(frames, evaluate, base, prior)
        rotations, translations, gaze = self.head.read(frames, evaluate, base)
        return np.hstack([np.where(np.isnan(weights), gaze, weights), rotations, translations])

    def read_weights(self, frames: Floats, evaluate: Base, base: Base | None = None) -> Floats:
        """(S, 52): what the links' targets play; NaN for a channel with none. Without `base`, no bone is read."""
        return self.routing.read(frames, evaluate, base)

    @cached_property
    def routing(self) -> Routing:
        """Where all the links in force lead."""
        return Routing(self.rig, self.links)

    def widen_keys(self) -> None:
        """Set Range Min to -1 on the shape keys that automatic links take below 0."""
        for key in self._one_way_keys():
            key.slider_min = -1

    def _one_way_keys(self) -> list[ShapeKey]:
        links = (link for link in self.links if link.weight < 0 and link in self.automatic)
        keys = dict.fromkeys(slider.key for link in links for slider in target_of(self.rig, link).sliders())
        return [key for key in keys if key and key.slider_min >= 0 and not key.id_data.library]

    def _find_controls(
        self, measured: frozenset[str], frame: float, base: Base
    ) -> tuple[RigControls, set[str], list[str]]:
        """What to key for the measured channels, those of them that then move a mesh, and notes for the user."""
        wanted = {link.target for link in self.links if link.channel in measured}
        widened = self._one_way_keys()
        with ExitStack() as afterwards:  # The rig is measured as `widen_keys` will leave it.
            for key in widened:
                afterwards.callback(setattr, key, "slider_min", key.slider_min)
            self.widen_keys()
            controls = RigControls(Routing(self.rig, [x for x in self.links if x.target in wanted]), frame, base)
            written = controls.channels & measured
            shown = controls.moving(written)
            notes = controls.notes(written, shown)
        if not written and not (measured <= set(compress(CHANNELS, IS_GAZE)) and self.rig.skeleton.eyes):
            cause = f'The take moves nothing on "{self.face.name}". {" ".join(notes)}'
            raise FaceDynamicsError(cause) if notes else linking.no_match(self.face)
        names = (key.name for key in widened)
        notes += note("These shape keys have to move both ways, so their Range Min is now -1: {}.", names)
        return controls, shown, notes

    @cached_property
    def _links_turn_eyeballs(self) -> bool:
        """Whether the gaze's links move the eyeballs, and not just the lids. A property in use is assumed to."""
        sideways = [link for link in self.links if link.channel.startswith("eyeLookOut") and link.weight]
        if any(link.kind == "PROPERTY" and target_of(self.rig, link).works() for link in sideways):
            return True
        sliders = [slider for link in sideways for slider in target_of(self.rig, link).sliders()]
        posed = self.routing.poses.sliders({link.channel for link in sideways})
        keys = dict.fromkeys([*(link.target for link in sideways), *self.rig.keys_following(posed)])
        if turns_eyeballs([moved for name in keys for moved in self.rig.moved_points(name)]):
            return True
        sliders += posed
        return bool(sideways) and any(self.rig.drives(sliders, eye) for eye in self.rig.skeleton.eyes.values())


def bind(face: Object, poses: list[Link] | None = None) -> Binding:
    """Bind a face's rig, once for any number of takes or samples. `poses` stand in for those of its mapping."""
    return Binding(face, poses)
