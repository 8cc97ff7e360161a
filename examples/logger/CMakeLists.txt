cmake_minimum_required(VERSION 3.16)
project(logger C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_executable(logger src/main.c vendor/settings.c)
target_include_directories(logger PRIVATE vendor)
