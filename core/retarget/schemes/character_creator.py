"""Character Creator's Standard, Extended and HD profiles, where they depart from ARKit's names."""

from .row import rows

JAW_BONE = "CC_Base_JawRoot"
JAW_OPENING = 31  # degrees that it turns for Jaw_Open, which only adjusts the lips

ROWS = rows(
    ("browDown*", "Brow_Drop_*"),
    ("browInnerUp", "Brow_Raise_Inner_*"),
    ("browOuterUp*", "Brow_Raise_Outer_*"),
    ("cheekSquint*", "Cheek_Raise_*"),
    ("eyeLookDown*", "Eye_*_Look_Down"),
    ("eyeLookUp*", "Eye_*_Look_Up"),
    ("eyeLookInLeft", "Eye_L_Look_R"),
    ("eyeLookInRight", "Eye_R_Look_L"),
    ("eyeLookOut*", "Eye_*_Look_*"),
    ("mouthFunnel", "Mouth_Funnel_Up_* + Mouth_Funnel_Down_*"),
    ("mouthLowerDown*", "Mouth_Down_Lower_*"),
    ("mouthPucker", "Mouth_Pucker_Up_* + Mouth_Pucker_Down_*"),
    ("mouthRollLower", "Mouth_Roll_In_Lower"),
    ("mouthRollLower", "Mouth_Roll_In_Lower_*"),
    ("mouthRollUpper", "Mouth_Roll_In_Upper"),
    ("mouthRollUpper", "Mouth_Roll_In_Upper_*"),
    ("mouthUpperUp*", "Mouth_Up_Upper_*"),
    # HD
    ("browInnerUp", "Brow_Raise_In_*"),
    ("cheekPuff", "Mouth_Cheek_Blow_*"),
    ("cheekSquint*", "Eye_Cheek_Raise_*"),
    ("eyeLookInLeft", "Eye_Look_Right_L"),
    ("eyeLookInRight", "Eye_Look_Left_R"),
    ("eyeLookOut*", "Eye_Look_*_*"),
    ("eyeSquint*", "Eye_Squint_Inner_*"),
    ("eyeWide*", "Eye_Widen_*"),
    ("jawForward", "Jaw_Fwd"),
    ("mouthClose", "Mouth_Lips_Together_U* + Mouth_Lips_Together_D*"),
    ("mouthFrown*", "Mouth_Corner_Depress_*"),
    ("mouthFunnel", "Mouth_Funnel_U* + Mouth_Funnel_D*"),
    ("mouthLowerDown*", "Mouth_LowerLip_Depress_*"),
    ("mouthPress*", "Mouth_Lips_Press_*"),
    ("mouthPucker", "Mouth_Lips_Purse_U* + Mouth_Lips_Purse_D*"),
    ("mouthRollLower", "Mouth_LowerLip_Bite_*"),
    ("mouthRollUpper", "Mouth_UpperLip_Bite_*"),
    ("mouthShrugLower", "Mouth_Mouth_Press_D*"),
    ("mouthShrugUpper", "Mouth_Mouth_Press_U*"),
    ("mouthSmile*", "Mouth_Corner_Pull_*"),
    ("mouthUpperUp*", "Mouth_UpperLip_Raise_*"),
    ("noseSneer*", "Nose_Wrinkle_Upper_*"),
)
