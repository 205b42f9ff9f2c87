add_library(tercel_limits MODULE limits.c)
