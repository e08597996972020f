mayfly_library(llm mayfly_model)
