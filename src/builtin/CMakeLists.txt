mayfly_library(builtin mayfly_mcp mayfly_task)
