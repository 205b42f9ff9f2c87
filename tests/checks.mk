# Checks beyond `make test`. docs/testing.md says what each covers, and which CI runs.

# As in conftest.py: PoCL then compiles each kernel once.
export POCL_WORK_GROUP_SPECIALIZATION := 0

C_TESTS := tests/c/tercel_tests
LESSER := fp64,atomics64,ptx,large-groups
# ISA=avx2, say, builds the C tests for that instruction set alone, in half the time.
CPU = cpu$(if $(ISA),:$(ISA))
FUZZ_SECONDS ?= 600

.PHONY: test-asan test-tsan test-oclgrind test-lesser-gpus test-intel-opencl test-clang \
	test-aarch64 test-slow test-exhaustion test-compute-sanitizer test-ptx fuzz

# $(call build_c_tests,FOLDER,OPTIONS) builds the library and the C tests alone, without CUDA.
define build_c_tests
	$(CONFIGURE) -B $(1) -DTERCEL_TESTS=ON -DTERCEL_TOOL=OFF -DTERCEL_CUDA=OFF \
		-DTERCEL_ONLY_ISA=$(ISA) $(2)
	cmake --build $(1) -j $(JOBS) --target tercel_tests
endef
sanitized = -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_C_FLAGS_DEBUG=-Og -g1 -DTC_SANITIZED -fsanitize=$(1) -fno-sanitize-recover=all'
# The same checks as calls, which compile in half the time.
QUICK_ASAN := --param=asan-instrumentation-with-call-threshold=0

test-asan:
	@scripts/install-packages build test
	$(call build_c_tests,build-asan,$(call sanitized,address -fsanitize=undefined $(QUICK_ASAN)))
	ASAN_OPTIONS=allocator_may_return_null=1 build-asan/$(C_TESTS) -d $(CPU)
	ASAN_OPTIONS=allocator_may_return_null=1:use_sigaltstack=0 TERCEL_CACHE_DIR= \
		LSAN_OPTIONS=suppressions=$(CURDIR)/tests/c/driver_leaks.txt build-asan/$(C_TESTS) -d opencl

test-tsan:
	@scripts/install-packages build
	$(call build_c_tests,build-tsan,$(call sanitized,thread))
	TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1 setarch -R build-tsan/$(C_TESTS) -d $(CPU)

test-oclgrind: develop
	@scripts/install-packages sanitize
	rm -f build/oclgrind.log
	mkdir -p build/oclgrind
	echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >build/oclgrind/oclgrind.icd
	OCL_ICD_VENDORS=$(CURDIR)/build/oclgrind OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 \
		OCLGRIND_LOG=build/oclgrind.log TERCEL_CACHE_DIR= build/$(C_TESTS) -n -d opencl
	@! grep . build/oclgrind.log

test-lesser-gpus: develop
	TERCEL_OPENCL_DISABLE=$(LESSER) TERCEL_OPENCL_TUNING=intel $(PYTEST) -k opencl
	TERCEL_OPENCL_TUNING=amd $(PYTEST) -k opencl

# In an environment of its own, since it brings a second OpenCL loader.
build-intel/vendors/intel.icd:
	@scripts/install-packages python
	$(PYTHON) -m venv build-intel
	build-intel/bin/pip install --quiet intel-opencl-rt==2026.3.1 intel-cmplr-lib-rt==2026.3.1
	mkdir -p $(@D)
	echo $(CURDIR)/build-intel/lib/libintelocl.so >$@

test-intel-opencl: develop build-intel/vendors/intel.icd
	OCL_ICD_VENDORS=$(CURDIR)/build-intel/vendors TERCEL_REQUIRE=opencl $(PYTEST) -k opencl

test-clang:
	@scripts/install-packages build test
	$(call build_c_tests,build-clang,-DCMAKE_C_COMPILER=clang-22)
	build-clang/$(C_TESTS) -d $(CPU)

test-aarch64:
	@scripts/install-packages build aarch64
	$(call build_c_tests,build-aarch64,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_C_COMPILER=clang-22 -DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu)
	qemu-aarch64 -L /usr/aarch64-linux-gnu build-aarch64/$(C_TESTS) -d $(CPU)

test-slow: develop
	$(WITH_PACKAGE) -m pytest -m slow $(PYTEST_OPTIONS)

test-exhaustion: develop
	$(WITH_PACKAGE) -m pytest -k exhaust $(PYTEST_OPTIONS)

test-compute-sanitizer: develop
	for tool in memcheck racecheck initcheck synccheck; do \
		compute-sanitizer --tool $$tool --report-api-errors no --error-exitcode 1 \
			build/$(C_TESTS) -n -d cuda || exit; \
	done

test-ptx: develop
	CUDA_FORCE_PTX_JIT=1 $(PYTEST) -k cuda

fuzz:
	@scripts/install-packages build fuzz
	$(CONFIGURE) -B build-fuzz -DTERCEL_FUZZ=ON -DTERCEL_CUDA=OFF -DCMAKE_C_COMPILER=clang-22 \
		$(call sanitized,address -fsanitize=undefined -fsanitize=fuzzer-no-link)
	cmake --build build-fuzz -j $(JOBS)
	cd build-fuzz/tests/fuzz && for target in fuzz_*; do \
		name=$${target#fuzz_}; mkdir -p corpus/$$name; \
		cp $(CURDIR)/tests/fuzz/seeds/$$name/* corpus/$$name 2>/dev/null; \
		ASAN_OPTIONS=allocator_may_return_null=1 ./$$target corpus/$$name -verbosity=0 \
			-max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 || exit; \
	done
