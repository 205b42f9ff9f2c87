tercel_add_sources(
  images.c launch.c scratch.c session.c tables.c transfer.c tuning.c
  cuda/api.c cuda/capture.c cuda/driver.c
  opencl/api.c opencl/cache.c opencl/devices.c opencl/driver.c opencl/programs.c)
tercel_add_kernels(gather gather.cl VARIANTS u8 u16 u32)
