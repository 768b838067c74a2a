"""Which styles of a Word document hide their text (ECMA-376, part 1, 17.3.2.41 and 17.7.3)."""

from typing import Any

_MAX_ANCESTORS = 100
"""Styles may be based on each other in a circle."""


def attribute(element: Any, name: str, default: str = "") -> str:
    """Strict and transitional documents have the same names in different namespaces."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), default)


def is_on(switch: Any) -> bool:
    return attribute(switch, "val", "true") not in ("0", "false", "off")


class HidingStyles:
    def __init__(self, styles: Any) -> None:
        """`styles` is the root of styles.xml, or None."""
        found = [] if styles is None else styles.findall("{*}style")
        by_id = {attribute(style, "styleId"): style for style in found}
        self.hiding = {name for name in by_id if _hides(name, by_id)}
        self._default = {
            attribute(style, "type"): name
            for name, style in by_id.items()
            if attribute(style, "default") in ("1", "true", "on")
        }

    def hide(self, table: str | None, paragraph: str | None, character: str | None) -> bool:
        """Hidden is a toggle, so a hiding character style in a hidden paragraph shows its text."""
        names = (table, paragraph or self._default.get("paragraph"), character)
        return sum(name in self.hiding for name in names) % 2 == 1


def _hides(name: str, styles: dict[str, Any]) -> bool:
    for _ in range(_MAX_ANCESTORS):
        if not name or name not in styles:
            break
        if (switch := styles[name].find("{*}rPr/{*}vanish")) is not None:
            return is_on(switch)
        name = attribute(styles[name].find("{*}basedOn"), "val")
    return False
