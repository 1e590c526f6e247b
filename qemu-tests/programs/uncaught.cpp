// An exception that nothing catches.
#include <stdexcept>

static volatile int sink = 1;

extern "C" __attribute__((noinline)) void parse_header()
{
	if (sink)
		throw std::runtime_error("no header");
	sink = 2;
}

extern "C" __attribute__((noinline)) void handle_packet()
{
	parse_header();
	sink = 3;
}

int main()
{
	handle_packet();
	sink = 4;
}
