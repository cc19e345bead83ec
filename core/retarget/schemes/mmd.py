"""MikuMikuDance's customary morphs. A wink with no side in its name is the left, unless its shape says otherwise."""

from .row import rows

BLINK = "まばたき"
WINKS = ("ウィンク2", "ウィンク2右", "ウィンク2左", "ウィンク", "ウィンク右", "ウィンク左")
"""The plain winks, then the smiling ones."""

ROWS = rows(
    ("browDown*", "下", 0.5),
    ("browInnerUp", "困る"),
    ("browOuterUp*", "上", 0.5),
    ("eyeBlinkLeft", "ウィンク2"),
    ("eyeBlinkRight", "ウィンク2右"),
    ("eyeBlinkLeft", "ウィンク"),
    ("eyeBlinkRight", "ウィンク右"),
    ("eyeBlink*", BLINK, 0.5),
    ("eyeSquint*", "じと目", 0.25),
    ("eyeWide*", "びっくり", 0.5),
    ("jawOpen", "あ"),
    ("mouthFrown*", "∧", 0.5),
    ("mouthFunnel", "お", 0.5),
    ("mouthPucker", "う"),
    ("mouthSmile*", "にやり", 0.5),
    ("mouthStretch*", "い", 0.5),
    ("tongueOut", "ぺろっ"),
)
