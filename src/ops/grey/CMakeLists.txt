tercel_add_sources(grey.c grey_gpu.c PER_ISA grey_cpu.c)
tercel_add_kernels(grey grey.cl VARIANTS u8 u16 f32)
