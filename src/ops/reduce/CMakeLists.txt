set(types u8 u16 u32 f32 f64)
tercel_add_sources(reduce.c reduction.c reduction_cpu.c reduction_gpu.c
  PER_ISA min_max_cpu.c norm_cpu.c VARIANTS ${types} HAND_UNROLLED)
tercel_add_kernels(reduce reduce.cl VARIANTS ${types})
