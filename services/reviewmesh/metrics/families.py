"""A set of Prometheus metrics under construction. A value that is unknown is left out, never given as 0."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric


class Families:
    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def add(self, name: str, about: str, value: float | None, /, **labels: str) -> None:
        """A name that ends in `_total` is a counter."""
        name = f"reviewmesh_{name}"
        if value is not None:
            kind = "counter" if name.endswith("_total") else "gauge"
            family = self._families.setdefault(name, Metric(name.removesuffix("_total"), about, kind))
            family.add_sample(name, labels, float(value))

    def collect(self) -> Iterable[Metric]:
        return self._families.values()

    def text(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry)
