tercel_add_sources(context.c devices.c memory.c spread.c PER_ISA gather_cpu.c)
