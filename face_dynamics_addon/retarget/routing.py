"""Where a face's links end up once drivers are followed, and the tracks that play channels there."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from itertools import compress

import numpy as np

from ...core.arrays import Floats
from ...core.channels import CHANNELS, INDEX
from ...core.phrases import listing
from ...core.retarget.links import Factors, Link, mix, unmix
from ...core.retarget.responses import DriverResponse, measure, solve
from ..scene.animation.tracks import Base, Track, laid_over
from ..scene.sliders import Slider, controls_of, copied_by, is_broken, upstream
from .evaluation import driven_values, moves_meshes
from .posed_controls import PosedControls, Prior
from .rig import FaceRig
from .targets import LinkTarget, target_of


class Routing:
    """The sliders and joints that links lead to, each with the factors of its channels. The face's come first."""

    def __init__(self, rig: FaceRig, links: Iterable[Link]) -> None:
        self.rig = rig
        self.links = [(link, target_of(rig, link)) for link in links if link.target and link.weight]
        asked: defaultdict[Slider, Factors] = defaultdict(dict)
        posed: defaultdict[LinkTarget, Factors] = defaultdict(dict)
        for link, target in self.links:
            for factors in [posed[target]] if target.joints() else [asked[s] for s in dict.fromkeys(target.sliders())]:
                factors[link.channel] = factors.get(link.channel, 0) + link.weight
        self.obstacles = {target: cause for target in posed if (cause := target.obstacle())}
        self.posed = {target: factors for target, factors in posed.items() if target not in self.obstacles}
        """The targets that pose their own joints."""
        joints = {joint for target in self.posed for joint in target.joints()}

        above = {slider: upstream(slider) for slider in asked}
        relays = {each for slider in asked for each in above[slider] if each in asked and rig.is_on_slider_mesh(each)}
        named = {slider: factors for slider, factors in asked.items() if slider not in relays}
        self.direct = {slider: factors for slider, factors in named.items() if not slider.driver}
        self.driven = {slider: factors for slider, factors in named.items() if slider.driver}
        """A driver overrides keyframes, so these can be read, but are played only through what they follow."""
        self.redundant = {
            slider
            for slider, factors in self.driven.items()
            if any(factors.keys() <= named.get(each, {}).keys() for each in above[slider])
            or any(each.joint in joints and "jawOpen" in factors for each in above[slider])
        }
        """Those of the driven sliders that follow another target of their channels."""

    @cached_property
    def poses(self) -> PosedControls:
        """The controls that the links' poses move."""
        return PosedControls(self.rig, [link for link, _ in self.links if link.kind == "POSE"], self.direct)

    def joint_channels(self) -> set[str]:
        """The channels that may be added to other animation: by the jaw, a pose, or a control that a driver reads."""
        steered = (each for slider, each in self.driven.items() if any(at.joint for at in controls_of(slider)))
        return set[str]().union(*self.posed.values(), *steered, self.poses.channels)

    def others(self) -> set[Slider]:
        """What links other than poses may key."""
        turned = (joint for target in self.posed for joint in target.joints())
        turns = (Slider(joint.owner, joint.path(joint.rotation), index) for joint in turned for index in range(4))
        return {*self.direct, *turns, *(control for key in self.driven for control in controls_of(key))}

    def read(self, frames: Floats, evaluate: Base, base: Base | None, prior: Prior | None = None) -> Floats:
        """(S, 52): the channels that the targets play. A follower is read only for channels that nothing else has.

        Where several mixes of poses give the same offsets, the one nearest to `prior` is taken.
        """
        by_poses, added = np.full((len(frames), len(CHANNELS)), np.nan), {}
        if base and self.poses.controls:
            by_poses = self.poses.read(frames, evaluate, base, prior, self.others())
            added = self.poses.added_to_replaced(by_poses)
            base = laid_over(self.poses.tracks(by_poses, frames, base), base) if self.posed else base

        def values(sliders: dict[Slider, Factors]) -> list[tuple[Factors, Floats]]:
            first: dict[tuple[tuple[str, float], ...], Slider] = {}  # Other meshes repeat the face's keys.
            for slider, factors in sliders.items():
                first.setdefault(tuple(factors.items()), slider)
            return [(dict(by), evaluate(at.owner, at.path, 0, frames) - added.get(at, 0)) for by, at in first.items()]

        controls = values(self.direct | {key: each for key, each in self.driven.items() if key not in self.redundant})
        if base:
            controls += [row for part, each in self.posed.items() for row in part.read(each, frames, evaluate, base)]
        weights = unmix(controls, len(frames))
        np.copyto(weights, by_poses, where=np.isnan(weights))
        unread = set(compress(CHANNELS, np.isnan(np.fmax.reduce(weights, initial=np.nan))))
        controls = values({slider: factors for slider, factors in self.driven.items() if unread.intersection(factors)})
        return np.where(np.isnan(weights), unmix(controls, len(frames)), weights)


class RigControls:
    """What has to be keyed to play a routing. Drivers are measured by moving the sliders and bones that they read."""

    def __init__(self, routing: Routing, frame: float, base: Base) -> None:
        self._routing, self._rig, self._frame, self._base = routing, routing.rig, frame, base
        self._keys = [slider for slider in routing.driven if slider not in routing.redundant]
        self._responses: list[tuple[Slider, DriverResponse]] = []
        self._responding: set[Slider] = set()
        """The driven sliders that were seen to move."""
        self._unreachable = list(self._keys)
        """Those that nothing can be keyed for."""
        choices, frames = self._choices(), np.array([frame])
        self._rest = {each: float(base(each.owner, *each.channel, frames)[0]) for row in choices for each in row}
        if self._rest:
            with driven_values(self._rig.face, list(self._rest), self._keys) as values:
                self._choose(choices, values)
        # Meshes that repeat a key share its values.
        asked = [
            tuple(factors.items())
            for factors in (*routing.direct.values(), *(routing.driven[key] for key in self._keys))
        ]
        rows = {factors: row for row, factors in enumerate(dict.fromkeys(asked))}
        self._mixes, self._track_of = list(map(dict, rows)), cache(_track_of)
        self._direct = [(_track_of(slider), rows[each]) for slider, each in zip(routing.direct, asked, strict=False)]
        self._driven = [rows[each] for each in asked[len(routing.direct) :]]
        reached = (routing.driven[slider] for slider in self._keys if slider not in self._unreachable)
        self.channels = set[str]().union(
            *routing.direct.values(), *routing.posed.values(), *reached, routing.poses.channels
        )
        """The channels that something is keyed for."""

    def tracks(self, weights: Floats, frames: Floats) -> list[Track]:
        """For channel weights (S, 52) at frames (S,)."""
        routing, weights = self._routing, np.asfortranarray(weights)
        mixed = [mix(factors, weights) for factors in self._mixes]
        tracks = [track(mixed[row]) for track, row in self._direct]
        steps = solve(self._responses, [mixed[row] for row in self._driven])
        tracks += (self._track_of(control)(self._rest[control] + step) for control, step in steps.items())
        for target, factors in routing.posed.items():
            tracks += target.tracks(factors, weights, frames, self._base)
        if routing.poses.controls:
            tracks += routing.poses.tracks(weights, frames, laid_over(tracks, self._base) if tracks else self._base)
        return list({(each.owner, each.path, each.index): each for each in tracks}.values())

    def moving(self, written: set[str]) -> set[str]:
        """Those of the written channels that move the evaluated character.

        One that no plain key or measured pose shows is tested alone and, as some need another, with the rest at 0.5.
        """
        routing = self._routing
        moving = {link.channel for link, _ in routing.links if link.pose.quality} & routing.poses.channels & written
        free = {at for at, each in routing.direct.items() if np.clip([*each.values()], *at.limits).all()}
        copies = {each for each in routing.redundant if each.driver and copied_by(each.driver) in free}
        for slider, factors in (routing.direct | {at: routing.driven[at] for at in copies | self._responding}).items():
            unknown = written.intersection(factors) - moving
            moving.update(name for name in unknown if self._rig.surely_moves(slider, factors[name]))
        some_did_not_respond = len(self._responding) + len(self._unreachable) < len(self._keys)
        for others in (0, 0.5) if some_did_not_respond else (0,):
            if tried := sorted(written - moving):
                weights = np.full((len(tried) + 1, len(CHANNELS)), others, float)
                weights[np.arange(len(tried)) + 1, [INDEX[channel] for channel in tried]] = 1
                tracks = self.tracks(weights, np.full(len(weights), self._frame))
                moving.update(compress(tried, moves_meshes(self._rig.meshes, tracks)))
        return moving

    def notes(self, written: set[str], moving: set[str]) -> list[str]:
        """For the user: the targets that get no track, and those that get one and show nothing, or only a part."""
        routing = self._routing
        missing = (target.name for _, target in routing.links if not target.exists())
        driven = (at.name for at in self._unreachable if not (is_broken(at) and self.channels >= {*routing.driven[at]}))
        pinned = (obj.name for obj in self._rig.keys if obj.show_only_shape_key)
        keyed = [(link, target) for link, target in routing.links if link.channel in written and target.exists()]
        still = (link.target for link, _ in keyed if link.channel not in moving)
        negative = (slider.key for link, target in keyed if link.weight < 0 for slider in target.sliders())
        one_way = (key.name for key in negative if key and key.slider_min >= 0)
        return [
            *note("The rig lacks these targets: {}. Choose others under Mapping.", missing),
            *note("Drivers control {}, so the take does not. Mute them, or map what they read.", driven),
            *routing.obstacles.values(),
            *note(
                "Poses leave out these controls, which are missing, locked, driven or turn the head or eyes: {}.",
                sorted(each.label for each in routing.poses.left_out),
            ),
            *note("Shape Key Lock is on for {}, which hides the take. Turn off the pin under the shape keys.", pinned),
            *note(
                "These are animated, but move nothing that shows: {}. They may be empty, muted or out of range.", still
            ),
            *note("These shape keys stop at 0, so they move only one way: {}. Set their Range Min to -1.", one_way),
        ]

    def _choices(self) -> list[list[Slider]]:
        """For each key, the controls that it reads: first those that the fewest other channels' keys read too."""
        routing, rig = self._routing, self._rig
        found = [[each for each in controls_of(key) if each not in routing.direct] for key in self._keys]
        posed = rig.skeleton.controls() if any(each.joint for row in found for each in row) else set()
        found = [[each for each in row if each.joint not in posed and rig.may_key(each)] for row in found]
        uses = {(each, tuple(routing.driven[key])) for key, row in zip(self._keys, found, strict=True) for each in row}
        readers = Counter(each for each, _ in uses)
        return [
            sorted(row, key=lambda each: (each.name != key.name, readers[each]))
            for key, row in zip(self._keys, found, strict=True)
        ]

    def _choose(self, choices: list[list[Slider]], values: Callable[[Mapping[Slider, float]], Floats]) -> None:
        """Give each key the first of its controls that raises it."""
        resting = values(self._rest)

        @cache
        def at(control: Slider, value: float) -> Floats:
            return resting if value == self._rest[control] else values(self._rest | {control: value})

        def change(control: Slider, start: float, step: float) -> Floats:
            return np.asarray(at(control, start + step) - at(control, start))

        starts: dict[Slider, float] = {}
        played = set()
        for index, (key, row) in enumerate(zip(self._keys, choices, strict=True)):
            found: tuple[Slider, DriverResponse] | None = None
            for control in row:
                rest = self._rest[control]  # It may have been left turned up, or rest at 1 as "eye open" does.
                shown = abs(at(control, rest)[index])
                start = starts.get(control, 0.0 if shown and abs(at(control, 0.0)[index]) < shown else rest)
                if response := measure(partial(change, control, start), index):
                    found, starts[control] = (control, response), start
                    self._responding.add(key)
                    break
            if not found and row and row[0].name == key.name:  # Another channel may have to be on, as for mouthClose.
                found = (
                    row[0],
                    DriverResponse(index, np.arange(2.0), np.outer([0, 1], np.arange(len(choices)) == index)),
                )
            if found:
                self._unreachable.remove(key)
                if (use := (found[0], *self._routing.driven[key].items())) not in played:
                    self._responses.append(found)
                    played.add(use)
        self._rest |= starts


def _track_of(slider: Slider) -> Callable[[Floats], Track]:
    return partial(Track, slider.owner, *slider.channel, group=slider.group, label=slider.name)


def note(template: str, names: Iterable[str]) -> list[str]:
    """The template with the names filled in, or nothing if there are none."""
    quoted = [f'"{name}"' for name in dict.fromkeys(names)]
    return [template.format(listing(quoted))] if quoted else []
