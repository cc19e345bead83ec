"""VRoid Studio's `Fcl_` keys, and the expression presets of VRM 0 and 1."""

from .row import rows

ROWS = rows(
    ("browDown*", "Fcl_BRW_Angry", 0.5),
    ("browInnerUp", "Fcl_BRW_Surprised", 0.5),
    ("browOuterUp*", "Fcl_BRW_Surprised", 0.25),
    ("eyeBlink*", "Fcl_EYE_Close_*"),
    ("eyeBlink*", "Fcl_EYE_Close", 0.5),
    ("eyeSquint*", "Fcl_EYE_Joy_*", 0.3),
    ("eyeWide*", "Fcl_EYE_Spread", 0.5),
    ("jawOpen", "Fcl_MTH_A"),
    ("mouthClose", "Fcl_MTH_Close"),
    ("mouthFrown*", "Fcl_MTH_Angry", 0.5),
    ("mouthFunnel", "Fcl_MTH_O", 0.5),
    ("mouthPucker", "Fcl_MTH_U"),
    ("mouthSmile*", "Fcl_MTH_Fun", 0.5),
    ("mouthStretch*", "Fcl_MTH_I", 0.5),
    # VRM
    ("eyeBlink*", "Blink_*"),
    ("eyeBlink*", "Blink", 0.5),
    ("eyeLookDown*", "LookDown", 0.5),
    ("eyeLookUp*", "LookUp", 0.5),
    ("eyeLookOutLeft", "LookLeft", 0.5),
    ("eyeLookInRight", "LookLeft", 0.5),
    ("eyeLookInLeft", "LookRight", 0.5),
    ("eyeLookOutRight", "LookRight", 0.5),
    ("jawOpen", "aa"),
    ("jawOpen", "A"),
    ("mouthFunnel", "oh", 0.5),
    ("mouthFunnel", "O", 0.5),
    ("mouthPucker", "ou"),
    ("mouthPucker", "U"),
    ("mouthStretch*", "ih", 0.5),
    ("mouthStretch*", "I", 0.5),
)
