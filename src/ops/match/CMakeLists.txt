tercel_add_sources(match.c nearest.c nearest_cpu.c nearest_gpu.c PER_ISA search_cpu.c)
tercel_add_kernels(nearest nearest.cl VARIANTS chunks rows)
