tercel_add_sources(consensus.c evidence.c models.c pairs.c transform.c PER_ISA errors_cpu.c)
if(TERCEL_SURF)
  tercel_add_sources(register.c)
endif()
