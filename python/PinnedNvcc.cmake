# A wheel is built with the nvcc that pyproject.toml pins, whatever else the machine has. Without
# that package (pip's --no-build-isolation), the usual search follows.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
  OUTPUT_VARIABLE nvidia_folders ERROR_QUIET)
find_program(TERCEL_NVCC nvcc PATHS ${nvidia_folders} PATH_SUFFIXES cu13/bin NO_DEFAULT_PATH)
