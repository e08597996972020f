mayfly_library(workspace mayfly_model lib::z)
