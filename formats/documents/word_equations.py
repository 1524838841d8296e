"""Word's equations (Office Math), each on one line."""

from typing import Any

from threadkeep.formats.documents.notation import fraction, lowered, matrix, raised, root


def linear(element: Any) -> str:
    name = element.tag.rpartition("}")[2]

    def parts(tag: str) -> list[str]:
        return [linear(child) for child in element.iterfind(f"{{*}}{tag}")]

    def part(tag: str) -> str:
        return "".join(parts(tag))

    def sign(tag: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{tag}")
        return default if found is None else "".join(found.values())

    match name:
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "sup":
            return raised("".join(map(linear, element)))
        case "sub":
            return lowered("".join(map(linear, element)))
        case "lim":
            return f"({''.join(map(linear, element))})"
        case "f":
            return fraction(part("num"), part("den"))
        case "rad":
            return root(part("e"), part("deg"))
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(parts("e")) + sign("endChr", ")")
        case "nary":
            return f"{sign('chr', '∫')}{part('sub')}{part('sup')} {part('e')}"
        case "acc":
            return part("e") + sign("chr", "\u0302")
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m":
            return matrix(parts("mr"))
        case "mr":
            return ", ".join(parts("e"))
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "\n".join(parts("oMath"))
    return "".join(map(linear, element))
