add_library(tercel_bench MODULE jobs.c limits.c)
target_link_libraries(tercel_bench PRIVATE tercel)
