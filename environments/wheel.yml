# What ./run wheel builds with, beside the packages of build.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - auditwheel=6
  - gcc=14
  - gxx=14
  # These two builds do without ICU, which would be half of the wheel.
  - libcurl=8.21.0=*_1
  - libsqlite=3.54.1=*_100
  - patchelf
  - sysroot_linux-64=2.28
  - wheel
  # The shared one needs a newer C++ runtime than manylinux_2_28 has.
  - yaml-cpp-static=0.8
