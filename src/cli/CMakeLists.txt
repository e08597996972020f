mayfly_library(cli mayfly_builtin mayfly_drill mayfly_mcp mayfly_pod mayfly_server
  mayfly_task CLI11::CLI11)

add_executable(mayfly main.cpp)
target_link_libraries(mayfly mayfly_cli)
