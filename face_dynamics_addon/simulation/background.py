"""Simulate beside the user's work. Only the solver runs in a thread, and nothing is written until it ends."""

from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace

from bpy.types import Object, Scene

from ...core.errors import FaceDynamicsError
from ...core.progress import Progress, no_progress
from ..edits import followed
from ..face.face import Face
from .problem import read_problem
from .staleness import source_fingerprint
from .writing import Outcome, structure_fingerprint, write_solution


class BackgroundSimulation:
    """Reads the scene, which it reports to `reading`, and starts solving at once. It has to be closed."""

    def __init__(self, obj: Object, scene: Scene, reading: Progress = no_progress) -> None:
        self.progress: tuple[str, int, int | None] = ("Simulating", 0, None)
        self.closed = False
        self._face, self._problem = read_problem(obj, scene, reading)
        self._fingerprints: tuple[str, str] | None = None
        self._thread = ThreadPoolExecutor(1)
        self._solving = self._thread.submit(self._problem.solve, self._report)

    def wait(self, seconds: float = 0) -> bool:
        """Whether the solver has ended within that time."""
        return bool(wait([self._solving], seconds).done)

    def allow_edits(self, obj: Object, scene: Scene) -> None:
        """Call it before the user gets the scene back, so that `write` can tell what they changed."""
        self._fingerprints = structure_fingerprint(self._face), source_fingerprint(obj, scene)

    def write(self, obj: Object, scene: Scene) -> Outcome:
        """Of a solver that has ended. Raises what went wrong, or if the solution no longer fits the face."""
        solution = self._solving.result()
        if not self._fingerprints:
            return write_solution(self._face, scene, self._problem, solution)
        structure, source = self._fingerprints
        with followed(obj):
            face = Face(obj)
            if structure_fingerprint(face) != structure:
                raise FaceDynamicsError(
                    f'The mesh, keys or tissue of "{obj.name}" changed while it was simulated, so nothing was baked. '
                    "Press Simulate again."
                )
            if source_fingerprint(obj, scene) == source:
                return write_solution(face, scene, self._problem, solution)
            outcome = write_solution(face, scene, self._problem, solution, outdated=source)
        note = "The bake lacks what you changed while it was simulated. Press Simulate again to add that."
        return replace(outcome, warnings=(*outcome.warnings, note))

    def close(self) -> None:
        """Stop the solver at its next report, and wait for that, so that no thread is left running."""
        self.closed = True
        self._thread.shutdown()

    def _report(self, step: str, done: int, total: int | None) -> None:
        if self.closed:
            raise CancelledError
        self.progress = step, done, total
