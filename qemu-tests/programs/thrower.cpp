// Throws through a C library, through its own functions and through libstdc++.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" int apply(int (*function)(int), int value);

namespace app
{
__attribute__((noinline)) int check(int value)
{
	if (value % 3 == 0)
		throw std::runtime_error("multiple " + std::to_string(value));
	return value;
}

__attribute__((noinline)) int guarded(int value)
{
	std::vector<std::string> names(2, "a name that is too long to be stored in place");
	return apply(check, value) + static_cast<int>(names.size());
}

__attribute__((noinline)) int attempt(std::map<std::string, int> &failures, int value)
{
	try {
		return guarded(value);
	} catch (const std::exception &error) {
		return -++failures[error.what()];
	}
}
} // namespace app

int main()
{
	std::map<std::string, int> failures;
	int sum = 0;
	for (int i = 0; i < 30; i++)
		sum += app::attempt(failures, i);
	std::printf("sum %d, %zu failures\n", sum, failures.size());
}
