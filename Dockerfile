# The image behind mlcube.yaml. It needs no CUDA base: the container runtime brings the driver, and
# the first measurement installs the torch build that suits it. See docs/mlcube.md.
FROM debian:12-slim

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl g++ \
 && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/ecocompute
COPY . .
# The task measures through transformers only. The binary keeps using .env/ for libraries and Python.
RUN ECOCOMPUTE_LLAMA_CPP=none ./run --version

# Mount a volume on /data to keep models, Python packages and the store between runs.
ENV PATH=/opt/ecocompute/build/bin:$PATH \
    ECOCOMPUTE_HOME=/data \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

ENTRYPOINT ["ecocompute"]
CMD ["energy_estimate"]
