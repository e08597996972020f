mayfly_library(mcp mayfly_task)
