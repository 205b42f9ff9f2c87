tercel_add_sources(integral.c integral_cpu.c integral_gpu.c
  PER_ISA integral_rows.c VARIANTS u32 u64 f64)
tercel_add_kernels(integral integral.cl VARIANTS u8.narrow u8.narrow.b u8.narrow.c u8.narrow.d f32.b u8 u16 s16 f32 f64)
