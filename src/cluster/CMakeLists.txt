mayfly_library(cluster mayfly_model)
