# Built with packaging/build-conda.sh. See docs/install.md.
context:
  version: 0.2.0

package:
  name: ecocompute
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: ${{ backend | replace(".", "") }}_h${{ hash }}_0
  skip: not (linux and x86_64)
  script:
    file: build.sh
    env:
      BACKEND: ${{ backend }}
  dynamic_linking:
    # llama.cpp's libraries come with the package, and the driver's with the machine.
    missing_dso_allowlist: ["libllama.so*", "libggml*.so*", "libcuda.so*"]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.25
    # Only its header is used. Among the host's packages it would dictate the CUDA release.
    - cuda-nvml-dev 13.2.*
    - libgomp
    - ninja
    - pip
    - python 3.12.*
  host:
    - cli11 2.7.*
    - eigen 5.0.*
    # The release that pytorch, below, was built against.
    - fmt 12.1.*
    - libboost-headers 1.91.*
    - libcurl 8.*
    - nlohmann_json 3.12.*
    - openssl 3.*
    - rapidjson >=1.1.0.post20240409
    - sqlitecpp 3.3.*
    - uchardet 0.0.8.*
    - yaml-cpp 0.8.*
    - if: backend == "cuda12.9"
      then: llama.cpp 7880.* cuda129*
    - if: backend == "cuda12.6"
      then: llama.cpp 6800.* cuda126*
  run:
    # The library's headers include it.
    - nlohmann_json 3.12.*
    # For the environments of the transformers worker.
    - pip
    - python 3.12.*
    - uv
    # For installing a llama-server that can use the card.
    - micromamba 2.*
    # For the converter.
    - protobuf
    - pytorch 2.13.* cpu_generic*
    - sentencepiece
    - transformers 4.57.6.*
    - if: backend == "cuda12.9"
      then: llama.cpp 7880.* cuda129*
    - if: backend == "cuda12.6"
      then: llama.cpp 6800.* cuda126*
  ignore_run_exports:
    from_package: [cuda-nvml-dev]

tests:
  - script:
      - ecocompute advise --gpu 4090 --model 7B --precision NF4
      # The CUDA workers only start where there is a driver.
      - if: backend == "cpu"
        then: echo '{"op":"describe"}' | "$PREFIX/libexec/ecocompute/llama-cpp-worker" | grep Q4_0

about:
  summary: Does quantizing a language model save energy on your card and your stack?
  # MIT is llama.cpp's; CC-BY-4.0 is the published measurements'.
  license: Apache-2.0 AND MIT AND CC-BY-4.0
  license_file: [LICENSE, llama.cpp-LICENSE]
