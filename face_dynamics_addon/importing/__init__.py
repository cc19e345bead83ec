"""From take files, or a tracked take, to curves on a character."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Mask
from ...core.channels import CHANNELS
from ...core.errors import FaceDynamicsError
from ...core.progress import Progress, no_progress
from ...core.takes import formats, metadata, sidecars
from ...core.takes.cleanup import Performance, prepare
from ...core.takes.options import Cleanup, TakeUnits
from ...core.takes.rest import Rest, rest_of_whole, resting_weights
from ...core.takes.take import SAME_MOMENT, Take
from .. import takes
from ..bakes import bake_record, baking
from ..edits import follows_edits
from ..retarget.binding import Binding, bind
from ..retarget.pose_finding import measure_if_human, needs_measuring
from ..retarget.preview_record import end_preview
from ..scene import sounds
from ..scene.animation import actions, nla
from ..scene.animation.tracks import Track
from ..scene.clock import frame_rate, time_stretch
from ..takes import strips
from ..takes.animated import AnimatedID, animated_id_of
from ..takes.base_animation import TakePlayback
from ..takes.layering import joint_motion
from ..takes.writing import Keying, whole_span
from .summary import ImportSummary

LAST_FRAME = 1_048_574  # Blender's timeline ends here.
MOST_SAMPLES = 75_000
"""A take with more is long, and may be keyed on whole frames only."""
MOST_KEYFRAMES = 3_500_000
"""A long take that needs more is stored as sampled points. Each takes 144 bytes, with the copy that Blender plays."""

_FAINTEST = 0.005  # A channel that never reaches this has no signal.


@dataclass(frozen=True)
class ImportOptions:
    """By default a take arrives as recorded, from the scene's first frame, with a key at each sample's own time."""

    cleanup: Cleanup = field(default_factory=Cleanup)
    neutral: str = "NONE"
    """Where the resting face comes from: NONE, FRAME, FILE or ESTIMATE."""
    neutral_frame: int = 0
    """The take's sample, counted from 0."""
    neutral_file: Path | None = None
    """By default, the calibration recording beside the take."""
    fps: float | None = None
    """For a file that has no time base."""
    flip: frozenset[str] = frozenset()
    """Some of `formats.FLIPS`."""
    start_frame: int | None = None
    translation: bool = False
    tolerance: float = 0.0
    """How far the curves may miss a sample, so as to need fewer keys."""
    whole_frames: bool = False
    as_strip: bool = False
    audio: bool = True
    units: TakeUnits = field(default_factory=TakeUnits)


@dataclass(frozen=True, eq=False)
class TakeInput:
    """A take, with what was found beside it."""

    take: Take
    name: str
    neutral: Rest | None = None
    audio: Path | None = None


def import_takes(
    face: Object, scene: Scene, paths: Sequence[Path], options: ImportOptions, progress: Progress = no_progress
) -> list[ImportSummary]:
    """Read all the files, then add each as a take over what plays now. The last one plays.

    `progress` is told of the measuring of a rig's controls, which its first take may need.
    """
    return _apply(face, scene, [_read(path, options) for path in paths], options, progress)


def apply_take(
    face: Object, scene: Scene, take: Take, name: str, options: ImportOptions, audio: Path | None = None
) -> ImportSummary:
    """Add a take to the face's list, and play it. The summary's `lost` gives the frames where tracking failed."""
    return _apply(face, scene, [TakeInput(take, name, _neutral(take, name, options), audio)], options)[0]


def check_take(face: Object, scene: Scene, take: Take, name: str, options: ImportOptions) -> None:
    """Raise what `apply_take` would, and change nothing. Only a rig that had to be measured keeps its poses."""
    given = TakeInput(take, name, _neutral(take, name, options))
    takes.check_plans(face, _plans(binding := bind(face), scene, [given], options, no_progress)[0])
    if binding.is_measured:
        binding.store_links()


def _read(path: Path, options: ImportOptions) -> TakeInput:
    take = formats.read_take(path, options.fps, options.flip, options.units)
    if options.neutral == "FILE" and not options.neutral_file:
        options = replace(options, neutral_file=sidecars.neutral_beside(path))
    audio = sidecars.audio_beside(path) if options.audio else None
    return TakeInput(take, path.stem, _neutral(take, path.name, options), audio)


def _neutral(take: Take, name: str, options: ImportOptions) -> Rest | None:
    if options.neutral == "ESTIMATE":
        return Rest(resting_weights(take), np.full(4, np.nan), np.full(3, np.nan))
    if options.neutral == "FRAME":
        if not 0 <= options.neutral_frame < len(take.times) or not take.tracked[options.neutral_frame]:
            raise FaceDynamicsError(
                f"{name} has no face at frame {options.neutral_frame}. "
                f"For the neutral, choose a tracked frame from 0 to {len(take.times) - 1}."
            )
        return rest_of_whole(take.rows(np.array([options.neutral_frame])))
    if options.neutral == "FILE":
        if not options.neutral_file:
            raise FaceDynamicsError(f"No neutral recording lies beside {name}. Name one under Neutral.")
        return rest_of_whole(formats.read_take(options.neutral_file, options.fps or 1.0, options.flip, options.units))
    return None


@follows_edits
def _apply(
    face: Object, scene: Scene, inputs: Sequence[TakeInput], options: ImportOptions, progress: Progress = no_progress
) -> list[ImportSummary]:
    end_preview(face, scene)
    takes.update_takes(face, scene)
    was_baked = bake_record.is_baked(face)
    with baking.source_shown(face, stay=True) as notes:
        plans, planned = _plans(binding := bind(face), scene, inputs, options, progress)
        rows, changes = takes.add(face, scene, plans)
    binding.store_links()
    binding.widen_keys()
    notes += changes + (["The take is now the source of the bake. Simulate again."] if was_baked else [])
    summaries = []
    for listed, given, summary in zip(rows, inputs, planned, strict=True):
        if given.audio:
            times = given.take.times
            skipped = times[np.searchsorted(times, options.cleanup.start - SAME_MOMENT)] * frame_rate(scene)
            listed.sound = sounds.add_sound(scene, given.audio, summary.name, summary.first - round(skipped))
            if listed.sound:
                sounds.mute_sound(scene, listed.sound, listed != rows[-1])
            else:
                summary = summary.noting([f"Blender finds no audio in {given.audio.name}."])
        listed.summary = "\n".join([summary.extent, *summary.findings, *summary.notes])
        summaries.append(summary)
    return [*summaries[:-1], summaries[-1].noting(notes)]


def _plans(
    binding: Binding, scene: Scene, inputs: Sequence[TakeInput], options: ImportOptions, progress: Progress
) -> tuple[list[takes.ImportPlan], list[ImportSummary]]:
    """Plan each take, once the rig is measured if it has to be. Nothing is changed."""
    notes = []
    if not all(np.isnan(each.take.weights).all() for each in inputs) and needs_measuring(binding):
        takes.check_plans(binding.face, [])
        notes = measure_if_human(binding, progress)
    playback = TakePlayback(scene)
    try:
        planned = [_plan(binding, scene, each, options, playback) for each in inputs]
    except FaceDynamicsError as error:
        if notes:
            raise FaceDynamicsError(" ".join([str(error), *notes])) from error
        raise
    return [plan for plan, _ in planned], [summary.noting(notes) for _, summary in planned]


def _plan(
    binding: Binding, scene: Scene, given: TakeInput, options: ImportOptions, playback: TakePlayback
) -> tuple[takes.ImportPlan, ImportSummary]:
    """Work out all that a take would do to the character, and change nothing."""
    take, cleanup, fps, stretch = given.take, options.cleanup, frame_rate(scene), time_stretch(scene)
    face, start = binding.face, scene.frame_start if options.start_frame is None else options.start_frame
    bridged = prepare(take, cleanup, given.neutral)
    length = bridged.times[-1] * fps  # frames
    if (start + length) * max(1, stretch) > LAST_FRAME:
        raise FaceDynamicsError(
            f"{given.name} lasts {bridged.times[-1]:.0f} s, and would end past Blender's last frame. Trim it."
        )
    motion = metadata.with_holds(bridged, cleanup.longest_gap)
    long = not options.tolerance and len(motion.times) > MOST_SAMPLES
    crowded = long and len(motion.times) > length + 2  # It has more samples than frames.
    if options.whole_frames or crowded:
        motion = metadata.resampled(motion, np.arange(whole_span(0, length)[1] + 1) / fps)
    frames = (start + motion.times * fps) * stretch

    tracks, used, notes = binding.tracks(motion, frames, playback.base, options.translation, skip_empty=long)
    if not tracks:
        cause = f'Nothing in {given.name} moves "{face.name}".'
        raise FaceDynamicsError(" ".join([cause, *notes, "Check the regions and the mapping."]))
    if crowded and not options.whole_frames:
        notes.append(f"{given.name} has over {MOST_SAMPLES:,} samples, so it is keyed on whole frames.")
    packed = long and stretch >= 1 and len(tracks) * len(frames) > MOST_KEYFRAMES
    if packed:
        notes.append(
            f"To save memory, the curves of {given.name} are samples, one on each frame. To edit one, use "
            "Samples to Keys in the Graph Editor, or import again with Reduce Keys."
        )
    plan = takes.ImportPlan(
        given.name,
        _by_animated_id(face, tracks),
        Keying(frames, stretch, options.tolerance, options.as_strip, packed),
        metadata.make_metadata(take, cleanup, bridged, used, start * stretch, fps * stretch, options.tolerance),
        joint_motion(
            binding, frames, motion.weights, motion.rotations, motion.translations if options.translation else None
        ),
    )
    return plan, _summary(plan, bridged, used).noting([*take.notes, *notes])


def _by_animated_id(face: Object, tracks: list[Track]) -> dict[AnimatedID, list[Track]]:
    by_owner = defaultdict(list)
    for track in tracks:
        by_owner[track.owner].append(track)
    return {animated_id_of(face, owner): share for owner, share in by_owner.items()}


def _summary(plan: takes.ImportPlan, motion: Performance, used: Mask) -> ImportSummary:
    """What the plan will do, for a rig that plays the `used` columns (59,) of its performance."""
    empty = metadata.empty_cells(motion)
    measured, lost = ~empty.all(axis=0), metadata.runs(np.reshape(empty.all(axis=1), (-1, 1)))
    frames = plan.metadata.frames / plan.keying.stretch

    def named(chosen: Mask) -> tuple[str, ...]:
        return tuple(compress(CHANNELS, chosen))

    return ImportSummary(
        plan.title,
        *plan.keying.scene_span,
        seconds=float(motion.times[-1]),
        matched=named(measured & used),
        left=named(measured & ~used),
        silent=named(np.fmax.reduce(motion.weights) < _FAINTEST),
        head=bool(used[metadata.ROTATIONS].any()),
        replaced=_replaced(plan.tracks),
        lost=tuple((float(frames[first]), float(frames[stop - 1])) for _, first, stop in lost),
    )


def _replaced(shares: dict[AnimatedID, list[Track]]) -> tuple[str, ...]:
    """The labels of the tracks whose channels are animated already."""
    labels = []
    for animated, tracks in shares.items():
        keyed = nla.channels_of(strips.live_strips(animated.owner))
        keyed.update(actions.live_curves(actions.playing(animated.owner)))
        labels += [track.label for track in tracks if (track.path, track.index) in keyed]
    return tuple(dict.fromkeys(labels))
