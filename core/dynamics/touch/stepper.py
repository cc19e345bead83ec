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
from .response import MOST_SITES, Response
from .touched_skin import TouchedSkin

# Metres on a real head.
_SOON = 0.0015  # A site this near to touching is solved for.
_MARGIN = 0.0002  # Probes keep this far off a collider, since the skin between them comes nearer.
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


class Instant(NamedTuple):
    sample: float
    before: float
    """The place among the shot's samples of the step before."""
    sliders: Floats
    """(K,)"""
    grip: float
    near: bool
    """Whether any collider is near."""
    forces: Floats | None
    """(m, 3) on the nodes that move."""


class Stepper:
    """The sites are the P probes on the nodes that move, followed by the pairs across lips and lids."""

    def __init__(
        self, face: TouchedSkin, moving: Mask, clouds: Sequence[Cloud], controls: Controls, interval: float
    ) -> None:
        skin, probes, pairs = face.tissue.skin, face.probes, face.contacts
        self._metre, self._up = skin.head.metre, pairs.up
        inside = probes.weights @ moving.astype(float) > 0.99
        paired = moving[pairs.upper] & moving[pairs.lower] & controls.contact
        across = selection(pairs.upper[paired], len(moving)) - selection(pairs.lower[paired], len(moving))
        sites = Sparse(sparse.vstack([probes.weights[inside], across]))
        self.response = Response(face, np.flatnonzero(moving), sites, controls, interval)
        self._count, self._normals = int(inside.sum()), probes.normals[inside]
        self._room, self._slide = probes.room[inside], controls.slack * probes.slide[inside]
        self._cling = (
            controls.lip_stickiness * _CLING * self._metre * (face.tissue.softness[pairs.lower[paired]] > _LIP)
        )
        self._wet, self._drying = np.zeros(len(self._cling)), interval / _CLING_SECONDS
        self._rest = sites @ skin.points
        self._shapes = np.array([sites @ shape for shape in face.shapes], np.float32).reshape(-1, self._rest.size)
        self._friction = np.array([cloud.collider.friction for cloud in clouds])
        self._forces, self._stuck = np.zeros_like(self._rest), np.zeros(len(self._rest), bool)
        self._before = np.zeros_like(self._rest)
        self._last_base: Floats | None = None
        self._detector = Detector(clouds, self._normals, skin.head)
        self.too_deep = np.zeros(len(clouds), bool)
        """The clouds that went through the bone in the last step."""

    def step(self, now: Instant) -> Floats | None:
        """The displacement (m, 3) after one more step; None if the skin is at rest."""
        response, self.too_deep = self.response, np.zeros_like(self.too_deep)
        resting = now.forces is None and response.size < _AT_REST * self._metre
        if resting and not now.near and not self._cling.any():
            self._last_base = None
            return None
        base = self._rest + (now.sliders.astype(np.float32) @ self._shapes).reshape(-1, 3)
        drift, self._last_base = base - (base if self._last_base is None else self._last_base), base
        if resting:
            response.rest()
        before = response.sites @ response.displacement

        parts = [self._between_lips(base)]
        places = (base + before)[: self._count]
        if now.near and self._count:
            planes = self._detector.planes(places, now.sample, now.before)
            self.too_deep |= self._detector.buried
            if planes:
                parts.append(self._with_colliders(planes, base, before - drift, now.grip))
        contacts = self._close(SiteContacts(*map(np.concatenate, zip(*parts, strict=True))), before)
        load, sites = response.load(now.forces), contacts.sites
        guess, free = self._forces[sites], response.predict(sites, load)
        self._forces[:], self._stuck[:] = 0, False
        if contacts.stuck.any() or (_gaps(contacts, free) < 0).any():
            forces = solve_contacts(response.compliance(sites), free, contacts, guess, _TOLERANCE * self._metre)
            pressed = np.einsum("ci,ci->c", forces, contacts.normals) > 0
            self._forces[sites], self._stuck[sites] = forces, (contacts.stuck | pressed) & (now.grip > 0)
        elif resting:
            return None
        response.advance(load, self._forces)
        return response.displacement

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
        aside = lengths(np.cross(stayed, inward)) / self._slide[probes]
        taut = (smoothstep(aside, *_TAUT) * ~self._stuck[probes])[:, None]
        turned = unit((1 - taut) * normals + taut * inward)
        return np.minimum(np.einsum("ci,ci->c", turned, touching), self._room[probes]), turned

    def _between_lips(self, base: Floats) -> SiteContacts:
        """Pairs cross no further than the keys push them. Those that have been closed cling for a moment."""
        gaps = base[self._count :] @ self._up
        closed = np.clip(self._rest[self._count :] @ self._up, 0, _CLOSED * self._metre) + GIVE * self._metre
        self._wet = np.where(
            gaps <= closed, 1, np.where(gaps < closed + self._wet * self._cling, self._wet - self._drying, 0)
        )
        clinging = (self._wet > 0) & (gaps > closed)
        least = np.where(clinging, closed - gaps, -np.maximum(gaps, 0) - GIVE * self._metre)
        normals = np.tile(self._up, (len(gaps), 1))
        return SiteContacts(np.arange(self._count, len(base)), normals, least[:, None] * normals, 0 * gaps, clinging)

    def _close(self, contacts: SiteContacts, before: Floats) -> SiteContacts:
        """Those that touch or may do so within this step, given the sites' displacement (S, 3) in the last."""
        earlier, self._before = self._before, before
        gaps = np.minimum(*(_gaps(contacts, at[contacts.sites]) for at in (before, 2 * before - earlier)))
        gaps[contacts.stuck] = -np.inf
        chosen = np.argsort(gaps, kind="stable")[: min(np.count_nonzero(gaps < _SOON * self._metre), MOST_SITES // 2)]
        return SiteContacts._make(part[chosen] for part in contacts)


def _gaps(contacts: SiteContacts, displacements: Floats) -> Floats:
    """(C,): how far from touching the sites are, at displacements (C, 3)."""
    return np.asarray(np.einsum("ci,ci->c", displacements - contacts.goals, contacts.normals))
