"""Stand-ins for RAPL and amdgpu in a fake /sys."""

import threading
import time


def write(path, value):
    """In one step, as the kernel would show it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(path.name + ".new")
    scratch.write_text(f"{value}\n")
    scratch.replace(path)


class Rapl:
    """Zones whose counters advance at a steady power while this is entered."""

    def __init__(self, sysfs):
        self.powercap = sysfs / "class" / "powercap"
        self._zones = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._advance)

    def add(self, zone, name, watts=0, start_uj=10**9, range_uj=262143328850, shows_range=True):
        folder = self.powercap / zone
        write(folder / "name", name)
        write(folder / "energy_uj", start_uj)
        if shows_range:
            write(folder / "max_energy_range_uj", range_uj)
        if watts:
            self._zones.append((folder / "energy_uj", watts, start_uj, range_uj))
        return folder / "energy_uj"

    def _advance(self):
        start = time.monotonic()
        while not self._stop.wait(0.004):
            seconds = time.monotonic() - start
            for counter, watts, start_uj, range_uj in self._zones:
                write(counter, (start_uj + int(watts * seconds * 1e6)) % range_uj)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()


def add_amd_card(sysfs, number, **hwmon_files):
    device = sysfs / "class" / "drm" / f"card{number}" / "device"
    write(device / "vendor", "0x1002")
    write(device / "product_name", "Radeon RX 580")
    write(device / "unique_id", f"{number + 1:016x}")
    hwmon = device / "hwmon" / f"hwmon{number + 3}"
    for name, value in ({"name": "amdgpu"} | hwmon_files).items():
        write(hwmon / name, value)
    return hwmon


def add_amd_desktop(sysfs):
    """An integrated GPU as card0 at 0000:10:00.0, and a card at 0000:03:00.0. Gives both hwmons."""
    hwmons = []
    for number, (name, bus, memory) in enumerate(
        [("Radeon 610M", "10", 512 << 20), ("Radeon RX 7900 XTX", "03", 24 << 30)]
    ):
        hwmons.append(add_amd_card(sysfs, number, power1_input=20 * 10**6))
        device = hwmons[-1].parents[1]
        write(device / "product_name", name)
        write(device / "mem_info_vram_total", memory)
        write(device / "uevent", f"DRIVER=amdgpu\nPCI_SLOT_NAME=0000:{bus}:00.0\nMODALIAS=pci:")
    return hwmons
