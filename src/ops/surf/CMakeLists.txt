if(TERCEL_SURF)
  tercel_add_sources(checks.c depth.c disc.c job.c prepare.c provided.c search.c surf_cpu.c surf_gpu.c
    PER_ISA depth_cpu.c describe_cpu.c detect_cpu.c orient_cpu.c)
  tercel_add_kernels(surf surf.cl)
  tercel_add_kernels(surf_depth depth.cl)
endif()
