mayfly_library(store mayfly_model lib::sqlite3)
