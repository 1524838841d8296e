"""The number of a list's item, as its list writes it."""

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_LARGEST_SPELLED = 3_999


def numeral(number: int, style: str) -> str:
    """`style` is a name such as lowerRoman or upper_alpha. Any that is not known gives digits."""
    style, written = style.lower(), ""
    if not 0 < number <= _LARGEST_SPELLED:
        return str(number)
    if style.endswith("roman"):
        for worth, letters in _ROMAN.items():
            count, number = divmod(number, worth)
            written += letters * count
    elif style.endswith(("letter", "alpha")):
        written = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        written = f"{number:02}" if style == "decimalzero" else str(number)
    return written.upper() if style.startswith("upper") else written
