"""The one map from a cause to its colour and its words."""

from kernet_core.survival.causes import Causes, cause_position

# The event is strong, and the competing ones are quieter. None is a group's colour.
CAUSE_COLOURS = (
    *("#B2333F", "#5B7FA6", "#C9A227", "#6A9A6E"),
    *("#8C6BB1", "#A9714B", "#4FA3A5", "#4D5560"),
)
FREE, FREE_COLOUR = "Still event-free", "#8A949E33"


def cause_text(causes: Causes, cause: object = None) -> str:
    """A status in the data's own words. A bare code becomes "status 2"."""
    name = causes[cause_position(causes, cause)]
    is_code = len(name) <= 2 or name.split(" ")[0].lstrip("-").isdigit()
    return f"status {name}" if is_code else name
