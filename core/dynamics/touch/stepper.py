"""One step of the touched skin: contact with colliders and between lips, with friction and adhesion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import Sparse, lengths, selection, smoothstep, unit
from ..contact import GIVE
from ..controls import Controls
from .cloud import Cloud
from .detection import DEEPEST, Detector, Planes
from .friction import SiteContacts, solve_contacts
from .response import Response
from .step_system import MOST_SITES
from .touched_skin import TouchedSkin

# Metres on a real head.
_CELL = 0.007  # Of the sites in a cube of this side, one joins the active set at a time.
_OVERLAP = 0.00005  # A site that overlaps by less does not join it.
_MARGIN = 0.00012  # Probes keep this far off a collider, since the skin between them comes nearer.
_TOLERANCE = 0.00001
_AT_REST = 0.00001
_FADING = 0.028  # A collider that is deeper than this lets go of the skin gradually.
_AROUND_BONE = (0.008, 0.04)
_THROUGH = 0.004  # A collider that is this far past the bone is reported.
_CLOSED = 0.002  # Lips that are nearer than this cling.
_CLING = 0.006  # They part this far before they come unstuck, at a stickiness of 1.
_CLING_SECONDS = 0.5  # In this time after parting, that distance falls to nothing.
_TAUT = (1.6, 0.9)  # over how far friction drags skin
_PULL = 2.0  # how far a full grip pulls skin, over how far friction drags it
_LIP = 0.1  # Lids are less soft.
_MOST_ROUNDS = 5


class Instant(NamedTuple):
    sample: float
    before: float
    """The place among the shot's samples of the step before."""
    interval: float
    """The flesh's seconds since then."""
    sliders: Floats
    """(K,)"""
    grip: float
    near: bool
    """Whether any collider is near."""
    forces: Floats | None
    """(m, 3) on the nodes that move."""


class Stepper:
    """The sites are the P probes on the nodes that move, followed by the pairs across lips and lids."""

    def __init__(self, face: TouchedSkin, moving: Mask, clouds: Sequence[Cloud], controls: Controls) -> None:
        skin, probes, pairs = face.tissue.skin, face.probes, face.contacts
        self._metre, self._up = skin.head.metre, pairs.up
        inside = probes.weights @ moving.astype(float) > 0.99
        paired = moving[pairs.upper] & moving[pairs.lower] & controls.contact
        across = selection(pairs.upper[paired], len(moving)) - selection(pairs.lower[paired], len(moving))
        sites = Sparse(sparse.vstack([probes.weights[inside], across]))
        self.response = Response(face, np.flatnonzero(moving), sites, controls)
        cubes = np.floor(self.response.site_places / (_CELL * self._metre))
        self._cells = np.unique(cubes, axis=0, return_inverse=True)[1].ravel()
        self._count, self._normals = int(inside.sum()), probes.normals[inside]
        self._room, self._slide = probes.room[inside], controls.slack * probes.slide[inside]
        self._cling = (
            controls.lip_stickiness * _CLING * self._metre * (face.tissue.softness[pairs.lower[paired]] > _LIP)
        )
        self._wet = np.zeros(len(self._cling))
        self._rest = sites @ skin.points
        self._shapes = np.array([sites @ shape for shape in face.shapes], np.float32).reshape(-1, self._rest.size)
        self._friction = np.array([cloud.collider.friction for cloud in clouds])
        self._forces, self._stuck = np.zeros_like(self._rest), np.zeros(len(self._rest), bool)
        self._before, self._interval = np.zeros_like(self._rest), 1.0
        self._closing = 0.0
        """The speed at which the keys move skin that is touched."""
        self._last_base: Floats | None = None
        self._detector = Detector(clouds, self._normals, skin.head)
        self.too_deep = np.zeros(len(clouds), bool)
        """The clouds that went through the bone in the last step."""

    @property
    def speed(self) -> float:
        """The highest of the skin in the last step."""
        return max(self.response.speed, self._closing)

    def step(self, now: Instant) -> Floats | None:
        """The displacement (m, 3) after one more step; None if the skin is at rest."""
        response, self.too_deep = self.response, np.zeros_like(self.too_deep)
        resting = now.forces is None and response.size < _AT_REST * self._metre
        if resting and not now.near and not self._cling.any():
            self._last_base, self._closing = None, 0.0
            return None
        base = self._rest + (now.sliders.astype(np.float32) @ self._shapes).reshape(-1, 3)
        drift, self._last_base = base - (base if self._last_base is None else self._last_base), base
        if resting:
            response.rest()
        before = response.sites @ response.displacement

        parts = [self._between_lips(base, now.interval / _CLING_SECONDS)]
        places = (base + before)[: self._count]
        if now.near and self._count:
            planes = self._detector.planes(places, now.sample, now.before)
            self.too_deep |= self._detector.buried
            if planes:
                parts.append(self._with_colliders(planes, base, before - drift, now.grip))
        ahead = before + now.interval / self._interval * (before - self._before)  # if the sites keep their speed
        self._before, self._interval = before, now.interval
        contacts = SiteContacts(*map(np.concatenate, zip(*parts, strict=True)))
        displacement, active, forces = self._press(contacts, response.begin(now.interval, now.forces), ahead)
        self._forces[:], self._stuck[:] = 0, False
        pressed = np.einsum("ci,ci->c", forces, active.normals) > 0
        self._forces[active.sites], self._stuck[active.sites] = forces, (active.stuck | pressed) & (now.grip > 0)
        self._closing = float(lengths(drift[active.sites]).max(initial=0)) / now.interval
        if resting and not forces.any():
            return None
        response.advance(displacement)
        return response.displacement

    def _press(self, contacts: SiteContacts, free: Floats, ahead: Floats) -> tuple[Floats, SiteContacts, Floats]:
        """The displacement (m, 3), from that which is `free` of contact; the active contacts, and their forces (C, 3).

        Few of the sites under a broad collider bear any force. So an active set starts from those that last did, and
        grows by the deepest of the others, as first guessed from the sites' displacement `ahead` (S, 3).
        """
        response, forces, displacement = self.response, self._forces[contacts.sites], free
        unpressed = (response.sites @ free)[contacts.sites]
        chosen = contacts.stuck | forces.any(axis=1)
        chosen[self._deepest(contacts, ahead[contacts.sites] if chosen.any() else unpressed, chosen)] = True
        for _ in range(_MOST_ROUNDS):
            rows = np.flatnonzero(chosen)[: MOST_SITES // 2]
            active = SiteContacts._make(part[rows] for part in contacts)
            if not len(rows):
                break
            compliance, tolerance = response.system.compliance(active.sites), _TOLERANCE * self._metre
            forces[rows] = solve_contacts(compliance, unpressed[rows], active, forces[rows], tolerance)
            displacement = free + response.system.displace(active.sites, forces[rows])
            if not len(joining := self._deepest(contacts, (response.sites @ displacement)[contacts.sites], chosen)):
                break
            chosen[joining] = True
        return displacement, active, forces[rows]

    def _deepest(self, contacts: SiteContacts, displacements: Floats, chosen: Mask) -> Indices:
        """Of the contacts that are not chosen, the one in each cell that overlaps most at displacements (C, 3)."""
        gaps = np.einsum("ci,ci->c", displacements - contacts.goals, contacts.normals)
        order = np.flatnonzero((gaps < -_OVERLAP * self._metre) & ~chosen)
        order = order[np.argsort(gaps[order], kind="stable")]
        return np.asarray(order[np.unique(self._cells[contacts.sites[order]], return_index=True)[1]])

    def _with_colliders(self, planes: Planes, base: Floats, stayed: Floats, grip: float) -> SiteContacts:
        """`stayed` (S, 3) is the displacement that would leave each site where it was."""
        depths = planes.levels + _MARGIN * self._metre - np.einsum("ci,ci->c", planes.normals, base[planes.probes])
        probes = planes.probes
        self.too_deep[planes.clouds[depths > self._room[probes] + _THROUGH * self._metre]] = True
        depths, normals = self._stopped_by_bone(planes, depths, base[probes])
        depths, normals = self._slipping_under(probes, depths, normals, stayed[probes])

        carried = stayed[probes] + planes.moves
        carried -= normals * np.einsum("ci,ci->c", carried, normals)[:, None]
        drags, slide = lengths(carried), self._slide[probes]
        stuck = self._stuck[probes] & (np.hypot(drags, np.minimum(depths, 0)) < _PULL * grip * slide)
        carried *= np.where(stuck, 1, slide / np.maximum(drags, slide))[:, None]
        return SiteContacts(probes, normals, carried + depths[:, None] * normals, self._friction[planes.clouds], stuck)

    def _stopped_by_bone(self, planes: Planes, depths: Floats, places: Floats) -> tuple[Floats, Floats]:
        """The depths (C,) and normals (C, 3) of a collider that stopped at the bone, and presses straight on it."""
        room = self._room[planes.probes]
        if not (past := depths > room).any():
            return depths, planes.normals
        nearness = smoothstep(cdist(places, places[past]) / self._metre, *_AROUND_BONE)
        holding = smoothstep(depths[past] / self._metre, _FADING, DEEPEST)
        excess = (nearness * (depths[past] - room[past] * holding)).max(axis=1)
        straight = smoothstep(excess / self._metre, _THROUGH, 0)[:, None]
        return depths - excess, unit((1 - straight) * planes.normals - straight * self._normals[planes.probes])

    def _slipping_under(
        self, probes: Indices, depths: Floats, normals: Floats, stayed: Floats
    ) -> tuple[Floats, Floats]:
        """Depths and normals by which skin that can be pushed aside no further is pressed in instead."""
        inward = -self._normals[probes]
        touching = stayed + normals * (depths - np.einsum("ci,ci->c", normals, stayed))[:, None]
        aside = lengths(stayed - inward * np.einsum("ci,ci->c", stayed, inward)[:, None]) / self._slide[probes]
        taut = (smoothstep(aside, *_TAUT) * ~self._stuck[probes])[:, None]
        turned = unit((1 - taut) * normals + taut * inward)
        return np.minimum(np.einsum("ci,ci->c", turned, touching), self._room[probes]), turned

    def _between_lips(self, base: Floats, drying: float) -> SiteContacts:
        """Pairs cross no further than the keys push them. Those that have been closed cling for a moment."""
        gaps = base[self._count :] @ self._up
        closed = np.clip(self._rest[self._count :] @ self._up, 0, _CLOSED * self._metre) + GIVE * self._metre
        self._wet = np.where(
            gaps <= closed, 1, np.where(gaps < closed + self._wet * self._cling, self._wet - drying, 0)
        )
        clinging = (self._wet > 0) & (gaps > closed)
        least = np.where(clinging, closed - gaps, -np.maximum(gaps, 0) - GIVE * self._metre)
        normals = np.tile(self._up, (len(gaps), 1))
        return SiteContacts(np.arange(self._count, len(base)), normals, least[:, None] * normals, 0 * gaps, clinging)
