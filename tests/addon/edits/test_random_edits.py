"""Seeded random sequences of our operators and Blender's own edits.

After every step, on a saved copy: an export equals what a fresh Simulate plays, the take plays on the keys that it was
imported to, and the user's own animation comes back. `--sequences N` runs more of them.
"""

import random

import bpy
import numpy as np
import pytest
from support.baking import activate, blocks, push_down, sliders
from support.clip_files import import_clamped, played, worst_error
from support.taking import load, write_csv, yawed

from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.properties.takes import current_take
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.scene.character import key_names

ops = bpy.ops.face_dynamics
STEPS = 8
FRAMES = [1, 4, 6, 9, 12]
TAKE_FRAMES = [4, 6, 9]
TIMES = np.arange(6) / 24  # frames 4 to 9
KEPT = ("jawOpen", "mouthSmileLeft", "cheekPuff", "browInnerUp", "eyeBlinkLeft", "eyeBlinkRight")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("sequences")))


class Session:
    """An animator at work, with their own notes of what they have made. Keys are noted under their first names."""

    def __init__(self, seed, folder):
        self.random, self.folder, self.count = random.Random(seed), folder, 0
        self.names = {name: name for name in KEPT}  # what each key is called now
        self.own = {}  # each keyed slider's values at FRAMES
        self.nod = self.walk = np.zeros(len(FRAMES))
        self.takes = {}  # for each title, its keys' values at TAKE_FRAMES
        self.muscles = []

    @property
    def face(self):
        return bpy.data.objects["Face"]

    def fresh_name(self, stem):
        self.count += 1
        return f"{stem} {self.count}"

    def values(self, count):
        return np.round([self.random.random() for _ in range(count)], 3)

    def some_key(self):
        return self.random.choice(sorted(self.names))

    def import_take(self):
        title = self.fresh_name("take")
        channels = {name: self.values(len(TIMES)) for name in self.random.sample(KEPT[:3], 2)}
        path = write_csv(self.folder / f"{title}.csv", TIMES, yawed(100 * self.random.random() * TIMES), **channels)
        if self.names.keys() & channels.keys():
            load(path, start_frame=4, as_strip=self.random.random() < 0.4)
            self.takes[title] = {name: values[[0, 2, 5]] for name, values in channels.items() if name in self.names}

    def show_take(self):
        ops.show_take(take=self.random.choice(["", *self.takes]))

    def remove_take(self):
        if self.takes:
            title = self.random.choice(sorted(self.takes))
            ops.remove_take(take=title)
            del self.takes[title]

    def simulate(self):
        ops.simulate()

    def switch(self):
        if bake_record.has_bake(self.face):
            self.random.choice(
                [ops.edit_source, ops.show_bake, ops.clear_bake, lambda: ops.clear_bake(remove_keys=True)]
            )()

    def analyze(self):
        if self.own or current_take(self.face):
            ops.analyze()

    def add_muscle(self):
        name, vertex = self.fresh_name("Muscle"), self.random.choice([600, 900, 1500])
        bpy.context.view_layer.update()
        place = played(["Face"], [1])["Face"][0, vertex]
        ops.add_muscle(
            name=name, location=place, pull=(0, 0, 0.02 * self.face.dimensions.z), radius=0.1 * self.face.dimensions.z
        )
        self.names[name] = name
        self.muscles.append(name)

    def change_tissue(self):
        self.face.face_dynamics.speed = self.random.uniform(3, 8)

    def key_own(self):
        ops.show_take(take="")
        name, rig = self.some_key(), self.face.parent
        self.own[name], self.nod, self.walk = self.values(5), self.values(5) / 5, self.values(5) / 50
        for frame, value, nod, walk in zip(FRAMES, self.own[name], self.nod, self.walk, strict=True):
            block, bone = blocks(self.face)[self.names[name]], rig.pose.bones[1]
            block.value, bone.rotation_quaternion, rig.location.x = value, (1, nod, 0, 0), walk
            for owner, path in ((block, "value"), (bone, "rotation_quaternion"), (rig, "location")):
                owner.keyframe_insert(path, frame=frame)

    def rename_key(self):
        name = self.some_key()
        block = blocks(self.face)[self.names[name]]
        block.name = self.names[name] = self.fresh_name("Renamed")

    def swap_names(self):
        first, second = self.random.sample(sorted(self.names), 2)
        one, other = (blocks(self.face)[self.names[name]] for name in (first, second))
        self.names[first], self.names[second] = self.names[second], self.names[first]
        one.name = "For a moment"
        other.name, one.name = self.names[second], self.names[first]

    def rename_bone(self):
        self.random.choice(self.face.parent.data.bones[2:]).name = self.fresh_name("Bone")

    def delete_key(self):
        if len(self.names) > 4:
            self.face.shape_key_remove(blocks(self.face)[self.names.pop(self.some_key())])

    def add_key(self):
        block = self.face.shape_key_add(name=self.fresh_name("Added"), from_mix=False)
        block.value = 0
        block.data[self.random.randrange(4000)].co.z += 0.01 * self.face.dimensions.z
        self.names[block.name] = block.name

    def reorder(self):
        self.face.active_shape_key_index = blocks(self.face).find(self.names[self.some_key()])
        bpy.ops.object.shape_key_move(type="BOTTOM")

    def apply_transform(self):
        rig = self.face.parent
        rig.scale, rig.rotation_euler.z = (self.random.uniform(0.7, 1.5),) * 3, self.random.uniform(-1, 1)
        for obj in (rig, *rig.children):
            obj.select_set(obj == rig or obj.type == "MESH")
        bpy.ops.object.transform_apply(location=False)
        activate(self.face)

    def unlink(self):
        """Only what is ours: the user's own action would be gone on purpose."""
        keys = self.face.data.shape_keys
        if (clip := actions.playing(keys)) and {"face_dynamics_bake", "face_dynamics_take"} & set(clip.action.keys()):
            keys.animation_data.action = None

    def push_down_bake(self):
        if (clip := actions.playing(self.face.data.shape_keys)) and "face_dynamics_bake" in clip.action:
            push_down(self.face)

    def push_down_rig(self):
        nla.push_down(self.face.parent, (1, 12))

    def check(self):
        """Spoils the scene."""
        face, path = self.face, self.folder / "clip.glb"
        simulated = bake_record.has_bake(face)
        ops.export_clip(filepath=str(path))
        if simulated:
            ops.clear_bake()
        if take := current_take(face):
            found = sliders(face, TAKE_FRAMES)
            for name in self.takes[take.title].keys() & self.names.keys():
                assert found[self.names[name]] == pytest.approx(self.takes[take.title][name], abs=1e-4), name
        if simulated:
            ops.simulate()
        expected = played(["Face"], FRAMES)
        assert self.walked() == pytest.approx(self.walk, abs=1e-6)

        ops.show_take(take="")
        found = sliders(face, FRAMES)
        for name in key_names(face):
            first = next((first for first, now in self.names.items() if now == name), None)
            assert found[name] == pytest.approx(self.own.get(first, np.zeros(len(FRAMES))), abs=1e-6), name
        assert self.nodded() == pytest.approx(np.column_stack([np.ones(5), self.nod, np.zeros((5, 2))]), abs=1e-6)
        muscles = {self.names[name] for name in self.muscles if name in self.names}
        assert set(face.data.face_dynamics_muscles.keys()) & set(key_names(face)) == muscles

        import_clamped(path)
        assert worst_error(path, expected, FRAMES) < 1e-4

    def walked(self):
        return [bpy.context.scene.frame_set(frame) or self.face.parent.location.x for frame in FRAMES]

    def nodded(self):
        bone = self.face.parent.pose.bones[1]
        return np.array([bpy.context.scene.frame_set(frame) or bone.rotation_quaternion[:] for frame in FRAMES])


OURS = ["import_take", "show_take", "simulate", "key_own"] * 2 + ["remove_take", "switch", "analyze", "add_muscle"]
BLENDERS = [
    "rename_key", "swap_names", "rename_bone", "delete_key", "add_key", "reorder", "apply_transform", "change_tissue",
    "unlink", "push_down_bake", "push_down_rig",
]  # fmt: skip


@pytest.mark.slow
def test_any_sequence_exports_a_fresh_simulation_and_keeps_the_own_animation(face, scene, tmp_path, seed):
    scene.frame_end = FRAMES[-1]
    for obj in (obj for obj in face.parent.children if obj.data.shape_keys):  # Each key takes time to export.
        for block in [block for block in blocks(obj)[1:] if block.name not in KEPT]:
            block.driver_remove("value")
            obj.shape_key_remove(block)
    session, steps = Session(seed, tmp_path), []
    for step in ("key_own", "import_take", "simulate")[seed % 2 :]:
        getattr(session, step)()
    for _ in range(STEPS):
        steps.append(session.random.choice(OURS + BLENDERS))
        print(steps)
        getattr(session, steps[-1])()
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"), compress=False)
        session.check()
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
