import gc
import weakref

import bpy

from face_dynamics.face_dynamics_addon.face import cache
from face_dynamics.face_dynamics_addon.face.anatomy import find_bound_meshes, read_anatomy


def test_an_anatomy_outlasts_a_change_to_the_scene_but_not_its_file(face):
    anatomy = read_anatomy(face)[0]
    binding, _ = next(iter(find_bound_meshes(face, anatomy.skin).values()))
    face.parent.location.x += 1
    bpy.context.view_layer.update()
    assert read_anatomy(face)[0] is anatomy
    assert next(iter(find_bound_meshes(face, anatomy.skin).values()))[0] is binding

    kept = weakref.ref(anatomy), weakref.ref(binding)
    del anatomy, binding
    bpy.ops.wm.read_homefile(use_empty=True)
    gc.collect()
    assert [each() for each in kept] == [None, None]


def test_the_result_used_longest_ago_makes_room():
    first, second, _, _ = (cache.recent("letters", checksum, object, most=2) for checksum in "abac")
    assert cache.recent("letters", "a", object, most=2) is first
    assert cache.recent("letters", "b", object, most=2) is not second
