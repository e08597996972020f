# What needs no task stands apart, so that its unit tests do not wait for all of task/ to be built.
add_library(mayfly_builtin_pure STATIC compaction.cpp dialect.cpp memory.cpp setback.cpp shelf.cpp)
target_link_libraries(mayfly_builtin_pure PUBLIC mayfly_agents mayfly_gateway)

add_library(mayfly_builtin STATIC
  desk_client.cpp loop.cpp model_client.cpp supervisor_line.cpp toolkit.cpp)
target_link_libraries(mayfly_builtin PUBLIC mayfly_builtin_pure mayfly_mcp mayfly_task)
