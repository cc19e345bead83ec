"""Daz Genesis 8.1 and 9, where their FACS controls depart from ARKit's names."""

from .row import rows

ROWS = rows(
    ("eyeLookUp*", "EyeLookUp-Down*"),
    ("eyeLookDown*", "EyeLookUp-Down*", -1),
    ("eyeLookInLeft", "EyeLookSide-SideLeft"),
    ("eyeLookOutLeft", "EyeLookSide-SideLeft", -1),
    ("eyeLookOutRight", "EyeLookSide-SideRight"),
    ("eyeLookInRight", "EyeLookSide-SideRight", -1),
    ("eyeWide*", "EyesWide*"),
    ("jawForward", "JawForward-Recess"),
    ("mouthFunnel", "MouthFunnelUpper* + MouthFunnelLower*"),
)
