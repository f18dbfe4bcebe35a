# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/ask
cmake_minimum_required(VERSION 3.25)
project(ask LANGUAGES C CXX)

find_package(ecocompute 0.1 REQUIRED)

add_executable(ask ask.cpp)
target_link_libraries(ask PRIVATE ecocompute::ecocompute)
