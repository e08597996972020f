find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(unit_tests)

# One program for each folder of src/, so that a change rebuilds little.
file(GLOB folders LIST_DIRECTORIES ON RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder ${folders})
  if(TARGET mayfly_${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(${folder}_test ${sources})
    target_include_directories(${folder}_test PRIVATE .)
    target_link_libraries(${folder}_test mayfly_${folder} GTest::gmock GTest::gtest_main rapidcheck)
    add_dependencies(unit_tests ${folder}_test)
    add_test(NAME ${folder} COMMAND ${folder}_test)
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 300)
  endif()
endforeach()
