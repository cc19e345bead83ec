"""The depth tracker's parts, after Sheng et al. (2017). `tracker.py` runs them.

Unless a constant is a physical size, it was tuned on synthetic and real captures.
"""
