"""Seeded damage to text, for fuzzing readers."""

SPLINTERS = [*',;:"\n\r\t -.#[]{}0\0é', "", "nan", "inf", "1e999", "1e-320", "9" * 25, "null", "[]", "{}", "true", "%"]


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice([chance.choice(SPLINTERS)] * 3 + [text[other : other + 12]])
        text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 1, 3, 10, len(text)]) :]
    return text
