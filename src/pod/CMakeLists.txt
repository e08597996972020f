mayfly_library(pod mayfly_task)
