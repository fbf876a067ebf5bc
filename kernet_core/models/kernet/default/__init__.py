"""How `SurvivalKernet()` learns its embedding when it is given no settings."""
