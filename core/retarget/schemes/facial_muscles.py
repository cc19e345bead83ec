"""The muscles that Add Facial Muscles makes, by their anatomical names."""

from .row import rows

ROWS = rows(
    ("browInnerUp", "Frontalis Medialis"),
    ("browOuterUp*", "Frontalis Lateralis*"),
    ("browDown*", "Corrugator*"),
    ("cheekSquint*", "Orbicularis Oculi*"),
    ("noseSneer*", "Levator Alae Nasi*"),
    ("mouthUpperUp*", "Levator Labii Superioris*"),
    ("mouthSmile*", "Zygomaticus Major*"),
    ("mouthDimple*", "Buccinator*"),
    ("cheekPuff", "Buccal Pressure"),
    ("mouthStretch*", "Risorius*"),
    ("mouth*", "Modiolus Shift*"),
    ("mouthFrown*", "Depressor Anguli Oris*"),
    ("mouthLowerDown*", "Depressor Labii Inferioris*"),
    ("mouthShrugLower", "Mentalis"),
    ("mouthShrugUpper", "Orbicularis Oris Shrug"),
    ("mouthPucker", "Orbicularis Oris Pucker"),
    ("mouthFunnel", "Orbicularis Oris Funnel"),
    ("mouthPress*", "Orbicularis Oris Press*"),
    ("mouthRollUpper", "Orbicularis Oris Roll Upper"),
    ("mouthRollLower", "Orbicularis Oris Roll Lower"),
)

MUSCLES = {row.channel: row.keys[0].replace(" Left ", " L").replace(" Right ", " R") for row in ROWS}
"""The muscle that plays each channel."""
