# Libraries and build tools. ./run installs them into .env/build whenever this file changes.
channels: [conda-forge, nodefaults]
dependencies:
  - cli11=2.7
  - cmake>=3.25
  - cuda-nvml-dev=13.2
  - eigen=5.0
  - fmt=12
  - gtest=1.17
  - libboost-headers=1.91
  - libcurl=8
  - micromamba=2
  - ninja
  - nlohmann_json=3.12
  - openssl=3
  - pip
  - python=3.12
  - rapidcheck=2023.4
  - rapidjson>=1.1.0.post20240409
  - sqlitecpp=3.3
  - uchardet=0.0.8
  - uv
  - yaml-cpp=0.8
