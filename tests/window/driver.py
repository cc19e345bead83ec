"""Runs inside Blender: `blender --python driver.py -- SCENARIO.py FOLDER`.

A scenario file defines a generator, `scenario(user)`, and checks things with plain `assert`. Each `yield` lets
Blender handle its events and redraw, so the actions of `User` are generators too: `yield from user.press("F")`.
"""

import importlib
import os
import runpy
import shutil
import sys
import traceback
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

EXTENSION = "bl_ext.user_default.face_dynamics"
TAB = "Face Dynamics"
ROW = 18  # pixels, a little less than the height of a button


class User:
    """A person at the mouse and keyboard. Positions are window pixels, from the bottom left."""

    def __init__(self, folder):
        self.folder = folder
        self.mouse = (0, 0)

    @property
    def window(self):
        return bpy.context.window_manager.windows[0]

    @property
    def area(self):
        return next(area for area in self.window.screen.areas if area.type == "VIEW_3D")

    def region(self, kind="WINDOW"):
        return next(region for region in self.area.regions if region.type == kind)

    def in_viewport(self, kind="WINDOW"):
        """A context in which to call operators directly."""
        return bpy.context.temp_override(window=self.window, area=self.area, region=self.region(kind))

    def module(self, name):
        """A module of the installed extension, such as "face_dynamics_addon.bakes.bake_record"."""
        return importlib.import_module(f"{EXTENSION}.{name}")

    def sidebar_classes(self):
        """The sidebar's panels and lists, from top to bottom."""
        classes_of = self.module("face_dynamics_addon.ui.enabling").classes_of
        return [cls for each in self.module("face_dynamics_addon.ui.sidebar").PANELS for cls in classes_of(each)]

    def wait(self, steps=3):
        for _ in range(steps):
            yield

    def send(self, kind, value, **modifiers):
        self.window.event_simulate(kind, value, x=self.mouse[0], y=self.mouse[1], **modifiers)
        yield

    def move(self, position, **modifiers):
        self.mouse = round(position[0]), round(position[1])
        yield from self.send("MOUSEMOVE", "NOTHING", **modifiers)

    def hover(self, position):
        """Move, and wait until the button there is lit. For one pass of Blender's loop, the last one still is."""
        yield from self.move(position)
        yield from self.wait(2)

    def settle(self):
        """Wait until the sidebar has caught up with the last change, which can move its buttons."""
        yield from self.wait()
        while bpy.app.timers.is_registered(self.module("face_dynamics_addon.ui.watching")._forget):
            yield
        yield from self.wait()

    def press(self, key, **modifiers):
        """Press and release a key or a mouse button: `press("Z", ctrl=True)`."""
        yield from self.send(key, "PRESS", **modifiers)
        yield from self.send(key, "RELEASE", **modifiers)
        yield from self.wait()

    def click(self, position):
        yield from self.hover(position)
        yield from self.press("LEFTMOUSE")

    def drag(self, start, end, steps=6, release=True, **modifiers):
        yield from self.move(start, **modifiers)
        yield from self.send("LEFTMOUSE", "PRESS", **modifiers)
        for step in range(1, steps + 1):
            yield from self.move(Vector(start).lerp(Vector(end), step / steps), **modifiers)
        if release:
            yield from self.send("LEFTMOUSE", "RELEASE", **modifiers)
        yield from self.wait()

    def pixel(self, point):
        """Where a point of the world is in the window."""
        region = self.region()
        return location_3d_to_region_2d(region, region.data, point) + Vector((region.x, region.y))

    def mouth_corner(self, face):
        """Where in the world a smile moves the sample head's left side the most."""
        keys = face.data.shape_keys.key_blocks
        pairs = zip(keys[0].data, keys["mouthSmileLeft"].data, strict=True)
        rest, _ = max(pairs, key=lambda pair: (pair[1].co - pair[0].co).length)
        return face.matrix_world @ rest.co

    def look_at(self, point, distance, turn=0.0):
        """Look at a point from -Y, or from `turn` radians to the side of that."""
        view = self.region().data
        view.view_location, view.view_distance = point, distance
        view.view_rotation = Euler((1.5708, 0, turn)).to_quaternion()
        yield from self.wait()

    def open_sidebar(self):
        self.area.spaces.active.show_region_ui = True
        yield from self.wait()
        self.region("UI").active_panel_category = TAB
        self.area.tag_redraw()
        yield from self.wait()

    def scroll_sidebar(self, key):
        """To its end: `key` is PAGE_DOWN or PAGE_UP."""
        sidebar = self.region("UI")
        yield from self.move((sidebar.x + 5, sidebar.y + sidebar.height / 2))
        for _ in range(2):
            yield from self.press(key)

    def click_button(self, operator):
        """Click the sidebar's button for one of our operators. Blender tells only what is under the mouse."""
        sidebar = self.region("UI")
        yield from self.settle()
        yield from self.hover((sidebar.x + 5, sidebar.y + sidebar.height / 2))  # A button stays lit over a header.
        for across in (0.25, 0.65, 0.83):
            for y in range(sidebar.y + sidebar.height - ROW, sidebar.y, -ROW):
                yield from self.hover((sidebar.x + across * sidebar.width, y))
                if self._command_under_mouse().startswith(f"bpy.ops.face_dynamics.{operator}("):
                    yield from self._click_inside()
                    return
        raise AssertionError(f"The sidebar shows no enabled button for {operator}")

    def simulate(self):
        """Click Simulate, and wait for the bake."""
        yield from self.click_button("simulate")
        while self.module("face_dynamics_addon.ui.base.job_progress").jobs:
            yield

    def _click_inside(self):
        """Click the button under the mouse, clear of its upper and lower edge."""
        (x, y), command, inside = self.mouse, self._command_under_mouse(), []
        for height in (y - ROW // 3, y + ROW // 3):
            yield from self.hover((x, height))
            inside += [height] if self._command_under_mouse() == command else []
        yield from self.click((x, sum(inside) / len(inside) if inside else y))

    def _command_under_mouse(self):
        with self.in_viewport("UI"):
            if not bpy.ops.ui.copy_python_command_button.poll():
                return ""
            bpy.ops.ui.copy_python_command_button()
        return bpy.context.window_manager.clipboard

    def screenshot(self, name):
        """Copy the X server's frame buffer. Blender's own screenshots are black under Xvfb."""
        yield from self.wait()
        shutil.copy(self.folder / "Xvfb_screen0", self.folder / f"{name}.xwd")


def session(scenario, user):
    """Play a scenario in an empty scene."""
    yield from user.wait()
    assert EXTENSION in bpy.context.preferences.addons
    bpy.data.batch_remove(list(bpy.data.objects))
    with user.in_viewport():
        bpy.ops.ed.undo_push(message="Empty scene")
    yield from scenario(user)


def main():
    path, folder = sys.argv[sys.argv.index("--") + 1 :]
    preferences = bpy.context.preferences
    preferences.use_preferences_save = preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    preferences.system.viewport_aa = "FXAA"
    user = User(Path(folder))
    steps = session(runpy.run_path(path)["scenario"], user)

    def step():
        try:
            next(steps)
            return 0.01
        except StopIteration:
            print("Scenario finished", flush=True)
            os._exit(0)
        except Exception:
            traceback.print_exc()
            shutil.copy(user.folder / "Xvfb_screen0", user.folder / "failure.xwd")
            os._exit(1)

    bpy.app.timers.register(step, persistent=True)


if __name__ == "__main__":
    main()
