"""Names for the kinds of NumPy array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# Precision varies (float32 inside networks, float64 in statistics), so the names say the kind only.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
