"""Rigs and sounds for render jobs, and what is heard in their outputs."""

import wave

import av
import bpy
import numpy as np
import pytest

needs_audio = pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="this build of Blender has no audio")


def write_tone(path, sounding):
    """A second, with a tone in those 24ths of it."""
    times = np.arange(48000) / 48000
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 48000, 0, "NONE", ""))
        sound.writeframes((20000 * np.sin(times * 3000) * np.isin(times * 24 // 1, sounding)).astype("<i2").tobytes())
    return path


def heard(path):
    """The frames, counted from 0, in the middle of which there is a tone."""
    with av.open(str(path)) as movie:
        resampler = av.AudioResampler("flt", "mono")
        mono = (each for block in movie.decode(audio=0) for each in resampler.resample(block))
        blocks = [(block.time, block.rate, block.to_ndarray()[0]) for block in mono]
    loud = np.concatenate([time + np.flatnonzero(np.abs(samples) > 0.2) / rate for time, rate, samples in blocks]) * 24
    return sorted(set(loud[np.abs(loud % 1 - 0.6) < 0.05].astype(int)))


def save(path):
    path.parent.mkdir(exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path
