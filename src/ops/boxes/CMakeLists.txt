tercel_add_sources(clusters.c grouping.c mean_shift.c suppress.c tree.c PER_ISA density_cpu.c)
