"""The installed versions, read without importing the libraries."""

import re
from importlib import metadata

Packages = dict[str, str]

# Those that the protocol asks for, and those that bring the kernels of ready-made checkpoints.
REPORTED = (
    "torch transformers bitsandbytes accelerate torchao triton nvidia-ml-py sentencepiece "
    "autoawq gptqmodel auto-gptq compressed-tensors hqq kernels optimum optimum-quanto"
)


def installed_packages() -> Packages:
    packages = {}
    for name in REPORTED.split():
        try:
            packages[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return packages


def is_before(version: str, *release: int) -> bool:
    """Whether a version such as "0.41.3.post2" is older than a release such as 0, 45."""
    return tuple(map(int, re.findall(r"\d+", version)[: len(release)])) < release
