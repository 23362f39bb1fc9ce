cmake_minimum_required(VERSION 3.20)
project(visits LANGUAGES C CXX)

find_package(bmod REQUIRED)
add_executable(visits visits.cpp)
target_link_libraries(visits PRIVATE bmod::bmod)

add_executable(visits_in_c visits.c)
target_link_libraries(visits_in_c PRIVATE bmod::bmod)
