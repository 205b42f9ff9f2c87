tercel_add_sources(
  images.c launch.c outbox.c scratch.c session.c tables.c transfer.c tuning.c
  cuda/api.c cuda/devices.c cuda/driver.c cuda/memory.c
  opencl/api.c opencl/cache.c opencl/devices.c opencl/driver.c opencl/memory.c opencl/programs.c)
tercel_add_kernels(gather gather.cl VARIANTS u8 u16 u32)
tercel_add_kernels(pack_list pack_list.cl)
