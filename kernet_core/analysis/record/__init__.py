"""One record: its evidence, its neighbours and a second opinion."""
