set(types u8 u16 s16 f32 f64)
tercel_add_sources(resize.c resize_plan.c resize_cpu.c resize_gpu.c resize_tiling.c
  PER_ISA resize_loops.c VARIANTS ${types})
tercel_add_kernels(resize resize.cl VARIANTS ${types})
tercel_add_kernels(few_taps few_taps.cl VARIANTS ${types})
tercel_add_kernels(tile_list tile_list.cl)
tercel_add_kernels(small_cells small_cells.cl)
