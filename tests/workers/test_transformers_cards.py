"""The worker's decisions about cards, which no test machine has. A stand-in plays torch.cuda."""

import importlib
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from support.paths import ROOT

A, B = "GPU-aaaa-1111", "GPU-bbbb-2222"
BITSANDBYTES = {"NF4", "NF4_DQ", "INT8", "INT8_PURE"}
CURRENT = {"accelerate": "1.14.0", "bitsandbytes": "0.50.2", "torchao": "0.18.0"}


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "workers/transformers")
    return lambda name: importlib.import_module("torch_worker." + name)


@pytest.fixture
def torch(monkeypatch):
    """Has the cards A and B."""
    torch = mock.Mock(version=SimpleNamespace(hip=None))
    torch.cards = [SimpleNamespace(uuid=uuid[4:], major=8, minor=9) for uuid in (A, B)]
    torch.cuda.device_count = lambda: len(torch.cards)
    torch.cuda.get_device_properties = torch.cards.__getitem__
    monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


@pytest.fixture
def place(module, torch, monkeypatch):
    """The devices that the worker would load to, with the variable set so."""

    def place(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        hardware = module("hardware").find_hardware()
        module("hardware").require_metered(hardware)
        return hardware.devices

    return place


def test_it_spans_the_metered_cards_and_otherwise_takes_one(place):
    assert place(f"{A},{B}") == {"cuda:0": A, "cuda:1": B}
    assert place("0,1") == {"cuda:0": "cuda:0"}


def test_an_old_torch_without_uuids_is_trusted_to_keep_the_order(place, torch):
    for card in torch.cards:
        del card.uuid
    assert place(f"{B},{A}") == {"cuda:0": B, "cuda:1": A}


def test_an_amd_card_is_named_by_its_pci_address(place, torch):
    torch.version.hip = "7.0"
    vars(torch.cards[0]).update(pci_domain_id=0, pci_bus_id=0xC3, pci_device_id=0)
    assert place("") == {"cuda:0": "0000:c3:00.0"}


def test_another_card_or_a_missing_one_is_refused(place, torch, module):
    with pytest.raises(module("request").Refusal, match=f"measured card {B}: it has {A}"):
        place(B)
    torch.cards.pop()
    with pytest.raises(module("request").Refusal, match=f"measured card {A}, {B}"):
        place(f"{A},{B}")


def test_a_torch_without_kernels_for_the_card_never_falls_back_to_the_cpu(place, torch, module):
    torch.ones.side_effect = RuntimeError("CUDA error: no kernel image is available\nCompile with")
    with pytest.raises(module("request").Refusal, match=r"no kernel image is available$"):
        place(A)
    assert place("0") == {"cpu": "cpu"}


@pytest.mark.parametrize(
    ("capability", "packages", "unavailable"),
    [
        ((8, 9), CURRENT, set()),
        ((12, 0), CURRENT, set()),
        ((8, 6), CURRENT, {"FP8_DYN"}),
        ((8, 9), {"accelerate": "1", "bitsandbytes": "0.43.3"}, {"FP8_WO", "FP8_DYN"}),
        ((9, 0), CURRENT | {"bitsandbytes": "0.43.3"}, {"INT8", "INT8_PURE"}),
        ((9, 0), {"bitsandbytes": "0.50.2", "torchao": "0.18.0"}, BITSANDBYTES),
        (None, CURRENT | {"bitsandbytes": "0.41.3.post2"}, BITSANDBYTES | {"FP8_DYN"}),
    ],
)
def test_what_each_card_and_stack_cannot_run(module, capability, packages, unavailable):
    hardware, precisions = module("hardware"), module("precisions")
    where = hardware.Hardware()
    if capability:
        where = hardware.Hardware("cuda", (hardware.Card(A, capability),))
    names = precisions.PRECISIONS
    assert {n for n in names if precisions.why_unavailable(n, where, packages)} == unavailable


@pytest.mark.parametrize(("batch", "length"), [(4, 1), (8, 12), (40, 12)])
def test_each_row_of_a_batch_has_its_own_prompt(module, torch, batch, length):
    torch.tensor = lambda rows, device: rows
    with mock.patch.dict(sys.modules, transformers=mock.Mock()):
        model = object.__new__(module("model").Model)
    model.batch_size, model.device = batch, None
    model.encode = lambda text, with_start_token: [1] * with_start_token + list(text.encode())
    rows = model.prompt_batch("abcdefghijklmnopqrstuvwxyz", length)
    assert len(set(map(tuple, rows))) == batch
    assert set(map(len, rows)) == {length}
