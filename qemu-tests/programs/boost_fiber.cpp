// Works on the stack of a Boost fiber.
#include <boost/context/fiber.hpp>

#include "qemu-tests/programs/pace.h"

static volatile unsigned sink;

__attribute__((noinline)) static void leaf()
{
	for (unsigned i = 0; i < 200000; i++)
		sink = sink + i;
}

int main()
{
	boost::context::fiber worker([](boost::context::fiber &&caller) {
		for (pace pace = {}; !has_run_for(&pace, 100);)
			leaf();
		return std::move(caller);
	});
	std::move(worker).resume();
}
