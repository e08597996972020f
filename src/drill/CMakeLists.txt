mayfly_library(drill mayfly_task)
