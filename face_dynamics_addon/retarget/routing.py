"""Where a face's links end up once drivers are followed, and the tracks that play channels there."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

import numpy as np

from ...core.arrays import Floats
from ...core.retarget.links import Factors, Link, mix
from ...core.retarget.responses import Response, measure, solve
from ..scene.animation.tracks import Base, Track
from ..scene.armature.joints import Joint
from ..scene.sliders import Slider, controls_of, upstream
from . import head_and_eyes, jaw
from .evaluation import driven_values
from .rig import FaceRig


class Routing:
    """The sliders and jaw bones that links name, each with the channels that feed it. The face's come first."""

    def __init__(self, rig: FaceRig, links: Iterable[Link]) -> None:
        self.face = rig.face
        self.missing: list[str] = []
        """The targets that the rig lacks."""
        asked: defaultdict[Slider, Factors] = defaultdict(dict)
        jaws: defaultdict[Joint, Factors] = defaultdict(dict)
        for link in (link for link in links if link.target and link.weight):
            if link.kind == "JAW":
                feeds = [jaws[joint]] if (joint := rig.bone(link.target)) else []
            else:
                feeds = [asked[slider] for slider in dict.fromkeys(rig.sliders(link))]
            for factors in feeds:
                factors[link.channel] = factors.get(link.channel, 0) + link.weight
            self.missing += [] if feeds else [link.target]
        self.held = {joint: cause for joint in jaws if (cause := head_and_eyes.rotation_obstacle(joint))}
        """The jaws that cannot be keyed, and why."""
        self.jaws = {joint: factors for joint, factors in jaws.items() if joint not in self.held}

        above = {slider: upstream(slider) for slider in asked}
        slider_meshes = {
            each for slider in asked for each in above[slider] if each in asked and rig.is_on_slider_mesh(each)
        }
        named = {slider: factors for slider, factors in asked.items() if slider not in slider_meshes}
        self.direct = {slider: factors for slider, factors in named.items() if not slider.driver}
        self.driven = {slider: factors for slider, factors in named.items() if slider.driver}
        """A driver overrides keyframes, so these can be read, but are played only through what they follow."""
        self.followers = {
            slider
            for slider, factors in self.driven.items()
            if any(factors.keys() <= named.get(each, {}).keys() for each in above[slider])
            or any(each.joint in self.jaws and "jawOpen" in factors for each in above[slider])
        }
        """Those of the driven sliders that follow another target of their channels."""


class RigControls:
    """What has to be keyed to play a wiring. Drivers are measured by trying the sliders and bones that they read."""

    def __init__(self, rig: FaceRig, routing: Routing, frames: Floats, base: Base) -> None:
        self._routing, self._base = routing, base
        self._keys = [slider for slider in routing.driven if slider not in routing.followers]
        self._responses: list[tuple[Slider, Response]] = []
        self.answering: set[Slider] = set()
        """The driven sliders that were seen to move."""
        self.unreachable = list(self._keys)
        """Those that nothing can be keyed for."""
        choices = self._choices(rig)
        self._rest = {each: float(base(each.owner, *each.channel, frames[:1])[0]) for row in choices for each in row}
        if self._rest:
            with driven_values(routing.face, list(self._rest), self._keys) as values:
                self._choose(choices, values)

    @property
    def channels(self) -> set[str]:
        """The channels that something is keyed for."""
        reached = (self._routing.driven[slider] for slider in self._keys if slider not in self.unreachable)
        return set[str]().union(*self._routing.direct.values(), *self._routing.jaws.values(), *reached)

    @property
    def is_gated(self) -> bool:
        """Whether something is keyed for a driven slider that was not seen to move."""
        return len(self.answering) + len(self.unreachable) < len(self._keys)

    def tracks(self, weights: Floats, frames: Floats) -> list[Track]:
        """For channel weights (S, 52) at frames (S,)."""
        routing, weights = self._routing, np.asfortranarray(weights)
        mixed = cache(lambda factors: mix(dict(factors), weights))  # Meshes that repeat a key share its values.
        values = {slider: mixed(tuple(factors.items())) for slider, factors in routing.direct.items()}
        steps = solve(self._responses, [mixed(tuple(routing.driven[slider].items())) for slider in self._keys])
        values |= {control: self._rest[control] + step for control, step in steps.items()}
        tracks = [Track(each.owner, *each.channel, held, each.group, each.name) for each, held in values.items()]
        for joint, factors in routing.jaws.items():
            tracks += jaw.jaw_tracks(routing.face, joint, factors, weights, frames, self._base)
        return tracks

    def _choices(self, rig: FaceRig) -> list[list[Slider]]:
        """For each key, the controls that it reads: first those that the fewest other channels' keys read too."""
        routing = self._routing
        found = [[each for each in controls_of(key) if each not in routing.direct] for key in self._keys]
        posed = head_and_eyes.posed_joints(routing.face) if any(each.joint for row in found for each in row) else set()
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
            found: tuple[Slider, Response] | None = None
            for control in row:
                rest = self._rest[control]  # It may have been left turned up, or rest at 1 as "eye open" does.
                shown = abs(at(control, rest)[index])
                start = starts.get(control, 0.0 if shown and abs(at(control, 0.0)[index]) < shown else rest)
                if response := measure(partial(change, control, start), index):
                    found, starts[control] = (control, response), start
                    self.answering.add(key)
                    break
            if not found and row and row[0].name == key.name:  # Another channel may have to be on, as for mouthClose.
                found = row[0], Response(index, np.arange(2.0), np.outer([0, 1], np.arange(len(choices)) == index))
            if found:
                self.unreachable.remove(key)
                if (use := (found[0], *self._routing.driven[key].items())) not in played:
                    self._responses.append(found)
                    played.add(use)
        self._rest |= starts
