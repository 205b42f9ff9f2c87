tercel_add_sources(error.c host_memory.c image.c sort.c system.c)
