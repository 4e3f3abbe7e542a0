# An alternative to the Makefile: cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(muster_mca_plugin_framework_plugin_name plugin_language)

find_package(Muster REQUIRED)
enable_testing()
muster_add_component(plugin_framework plugin_name plugin_name.plugin_source)
