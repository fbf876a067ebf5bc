"""The outcome form's widgets. Each shows a choice that lives in the form's home."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import streamlit as st

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.ui.state.memo import Home
from kernet_core.ui.widgets.choices import remembered


@dataclass(frozen=True)
class Form:
    """A form about one table. A widget that has not been touched shows what `base` says."""

    home: Home
    name: str
    table: Table
    base: OutcomeDefinition

    @property
    def columns(self) -> list[str]:
        return list(self.table.frame.columns)

    def key(self, field: str, default: Any, among: Container[Any] | None = None) -> str:
        return remembered(self.home, f"{self.name}: {field}", default, among)

    def column(self, place: Any, label: str, default: str | None, help: str | None = None) -> Any:
        """A column's name, or None."""
        columns = self.table.frame.columns
        key = self.key(label, default if default in columns else None, columns)
        return place.selectbox(
            label, self.columns, None, key=key, help=help, placeholder="Choose a column"
        )

    def day(self, place: Any, label: str, default: str | None, help: str) -> str | None:
        # Streamlit's date box does not apply a typed date on Enter.
        key = self.key(label, default or "")
        return place.text_input(label, key=key, help=help, placeholder="YYYY-MM-DD").strip() or None

    def several(
        self,
        label: str,
        options: list[str],
        default: tuple[str, ...],
        about: str = "",
        **style: Any,
    ) -> tuple[str, ...]:
        """`about` names what the choice depends on, so that it starts afresh when that changes."""
        key = self.key(f"{label} {about}", list(default), options)
        return tuple(st.multiselect(label, options, key=key, **style))
