tercel_add_sources(error.c host_memory.c image.c system.c)
