"""Where the model is to run: the metered cards, or the CPU."""

import os
from dataclasses import dataclass

from torch_worker.request import Refusal


@dataclass(frozen=True)
class Card:
    # NVML's UUID or an AMD card's PCI address where known, else torch's name for the device.
    name: str
    capability: tuple[int, int]


@dataclass(frozen=True)
class Hardware:
    backend: str = "cpu"
    # In torch's order.
    cards: tuple[Card, ...] = ()
    # Why torch uses no card.
    problem: str | None = None

    @property
    def devices(self) -> dict[str, str]:
        """Each device that must hold weights: torch's name for it, and the meter's."""
        return {f"cuda:{i}": card.name for i, card in enumerate(self.cards)} or {"cpu": "cpu"}

    @property
    def cuda_capabilities(self) -> list[tuple[int, int]]:
        return [card.capability for card in self.cards] if self.backend == "cuda" else []


def metered_uuids(variable: str = "CUDA_VISIBLE_DEVICES") -> list[str]:
    """The meter names its cards by UUID. Indices are the user's own, and nothing meters them."""
    names = [name.strip() for name in os.environ.get(variable, "").split(",")]
    return names if all(name.startswith("GPU-") for name in names) else []


def find_hardware() -> Hardware:
    import torch

    rocm = torch.version.hip is not None
    metered = metered_uuids("ROCR_VISIBLE_DEVICES" if rocm else "CUDA_VISIBLE_DEVICES")
    try:
        torch.cuda.init()
        count = min(torch.cuda.device_count(), max(1, len(metered)))
        for index in range(count):
            # A build without kernels for this card fails only here, not at initialization.
            torch.ones(1, device=f"cuda:{index}").add_(1).item()
    except (AssertionError, RuntimeError) as error:
        return Hardware(problem=str(error).strip().partition("\n")[0])
    cards = []
    for index in range(count):
        properties = torch.cuda.get_device_properties(index)
        name = f"cuda:{index}"
        if metered and not rocm:
            # Before torch 2.5 there is no UUID to ask for, but CUDA keeps the variable's order.
            name = f"GPU-{properties.uuid}" if hasattr(properties, "uuid") else metered[index]
        elif rocm and hasattr(properties, "pci_bus_id"):
            where = properties.pci_domain_id, properties.pci_bus_id, properties.pci_device_id
            name = "{:04x}:{:02x}:{:02x}.0".format(*where)
        cards.append(Card(name, (properties.major, properties.minor)))
    return Hardware("rocm" if rocm else "cuda", tuple(cards))


def require_metered(hardware: Hardware) -> None:
    metered = metered_uuids()
    names = [card.name for card in hardware.cards]
    if not metered or (len(names) == len(metered) and all(map(str.startswith, names, metered))):
        return
    found = hardware.problem or f"it has {', '.join(names)}"
    raise Refusal(f"torch cannot use the measured card {', '.join(metered)}: {found}")
