mayfly_library(review mayfly_model)
