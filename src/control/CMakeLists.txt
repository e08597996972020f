mayfly_library(control mayfly_model)
