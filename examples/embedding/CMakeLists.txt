cmake_minimum_required(VERSION 3.20)
project(visits LANGUAGES CXX)

find_package(bmod REQUIRED)
add_executable(visits visits.cpp)
target_link_libraries(visits PRIVATE bmod::bmod)
