set(types u8 u16 u32 f32 f64)
tercel_add_sources(checks.c labels.c labels_cpu.c labels_gpu.c moments.c polygon.c regions_cpu.c
  PER_ISA moments_cpu.c VARIANTS ${types})
tercel_add_kernels(moments moments.cl VARIANTS ${types})
tercel_add_kernels(labels labels.cl)
