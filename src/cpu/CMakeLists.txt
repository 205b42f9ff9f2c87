tercel_add_sources(cpu.c isa.c pool.c)
