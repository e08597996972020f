cmake_minimum_required(VERSION 3.20)
project(leap CXX)

find_package(GTest REQUIRED)
add_library(leap SHARED leap.cc)
add_executable(leap_test leap_test.cc)
target_link_libraries(leap_test leap GTest::gtest_main)

enable_testing()
add_test(NAME leap COMMAND leap_test)
