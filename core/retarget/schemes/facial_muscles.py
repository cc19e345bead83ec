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
    ("mouthShrugUpper", "Shrug (Orbicularis Oris)"),
    ("mouthPucker", "Pucker (Orbicularis Oris)"),
    ("mouthFunnel", "Funnel (Orbicularis Oris)"),
    ("mouthPress*", "Press (Orbicularis Oris)*"),
    ("mouthRollUpper", "Roll Upper (Orbicularis Oris)"),
    ("mouthRollLower", "Roll Lower (Orbicularis Oris)"),
)

MUSCLES = {row.channel: row.keys[0].replace(" Left ", " L").replace(" Right ", " R") for row in ROWS}
"""The muscle that plays each channel."""
