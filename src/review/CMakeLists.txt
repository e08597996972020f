mayfly_library(review mayfly_gateway mayfly_model lib::crypto lib::expat)
