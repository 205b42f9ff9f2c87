tercel_add_sources(integral.c integral_cpu.c integral_gpu.c
  PER_ISA integral_rows.c VARIANTS u32 u64 f64)
tercel_add_kernels(integral integral.cl VARIANTS u32 u64 f64)
