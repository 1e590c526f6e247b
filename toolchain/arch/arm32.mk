arm32_TRIPLET := arm-linux-gnueabihf
arm32_COMPILERS := arm-linux-gnueabi-gcc arm-linux-gnueabihf-gcc arm-none-linux-gnueabihf-gcc arm-linux-gnu-gcc gcc
arm32_MACRO := __ARM_EABI__
arm32_DEBIAN_ARCH := armhf
arm32_LIBUNWIND := arm
# A compiler's libgcc is for its default CPU, so only one that defaults to ARMv5 can build for that.
arm32_IS_FOR_ARMV5 = $(if $(arm32_CC),$(shell $(arm32_CC) -dM -E -xc /dev/null | grep -x '.define __ARM_ARCH 5'))
# See arch/arm32/atomics.c.
arm32_ATOMICS := -Wl,--wrap=__sync_synchronize,--wrap=__sync_val_compare_and_swap_4
arm32_AGENT_FLAGS = $(if $(arm32_IS_FOR_ARMV5),-marm $(arm32_ATOMICS),-mthumb)
arm32_HEAP_FLAGS := -mthumb $(arm32_ATOMICS)
# glibc refuses a library that is marked for the other float ABI. Ours passes no floats, so the mark is cleared.
arm32_HEAP_FINISH = printf '\0' | dd of=$@ bs=1 seek=37 conv=notrunc status=none
# ARMv5's Thumb is small and slow, and musl cannot be built in it.
arm32_COLD_FLAGS := -mthumb
arm32_NOTICE = $(if $(arm32_IS_FOR_ARMV5),,The arm32 agent needs the CPU that $(arm32_CC) builds for. \
	With arm-linux-gnueabi-gcc it runs from ARMv5 up.)
arm32_BUILD_PACKAGES := gcc-arm-linux-gnueabi libc6-dev-armel-cross
arm32_TEST_PACKAGES := gcc-arm-linux-gnueabihf libc6-dev-armhf-cross g++-arm-linux-gnueabihf
