tercel_add_sources(
  detect.c detector.c hog.c job.c passes.c people.c
  file_format.c file_reader.c file_syntax.c file_writer.c
  blocks_gpu.c hog_gpu.c windows_gpu.c
  hog_cpu.c PER_ISA blocks_cpu.c scores_cpu.c)
tercel_add_kernels(hog_usual_blocks usual_blocks.cl VARIANTS grey colour)
tercel_add_kernels(hog_gradients gradients.cl VARIANTS grey colour)
tercel_add_kernels(hog_any_blocks any_blocks.cl)
tercel_add_kernels(hog_dense_scores dense_scores.cl VARIANTS tall square)
tercel_add_kernels(hog_windows windows.cl)
