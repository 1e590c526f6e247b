x86_32_TRIPLET := i686-linux-gnu
x86_32_COMPILERS := i686-linux-gnu-gcc 'gcc -m32'
x86_32_MACRO := __i386__
x86_32_DEBIAN_ARCH := i386
x86_32_LIBUNWIND := x86
# Nothing here or in musl uses SSE, so calls need not pad the stack to 16 bytes.
x86_32_AGENT_FLAGS := -march=i486 -mtune=generic -mpreferred-stack-boundary=2 -malign-data=abi
x86_32_AGENT_FLAGS += -fno-align-functions -fno-align-jumps -fno-align-loops
# GCC has had -Oz since version 12.
x86_32_COLD_FLAGS = $(if $(x86_32_CC),$(shell $(x86_32_CC) -Oz -E -xc /dev/null >/dev/null 2>&1 && echo -Oz))
# A merged function needs long jumps and offsets, and there are no registers for the parts of a split struct.
x86_32_COLD_FLAGS += -fno-inline-functions-called-once -fno-tree-sra
# See arch/x86_32/agent.c.
x86_32_AGENT_FLAGS += -Wl,--wrap=__udivmoddi4,--wrap=__udivdi3,--wrap=__ctzdi2
x86_32_HEAP_FLAGS := -march=i486 -mtune=generic -malign-data=abi -fno-omit-frame-pointer
x86_32_BUILD_PACKAGES := gcc-i686-linux-gnu libc6-dev-i386-cross
x86_32_TEST_PACKAGES := g++-i686-linux-gnu
