#include "host/base/human.h"

#include <inttypes.h>
#include <stdio.h>

struct human_text human_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double amount = (double)bytes;
	size_t unit = 0;
	for (; amount >= 1023.95 && unit + 1 < ARRAY_LEN(units); unit++)
		amount /= 1024;
	struct human_text out;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit > 0, amount, units[unit]);
	return out;
}

struct human_text human_duration(uint64_t ns)
{
	struct human_text out;
	if (ns < NS_PER_S)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " ms", ns / NS_PER_MS);
	else
		snprintf(out.text, sizeof(out.text), "%.2f s", (double)ns / (double)NS_PER_S);
	return out;
}

struct human_text fine_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;
	for (; value >= 1000 && unit + 1 < ARRAY_LEN(units); unit++)
		value /= 1000;
	int decimals = 0;
	if (unit)
		decimals = value < 100 ? 2 : 1;
	struct human_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
	return result;
}

struct human_text human_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	if (part && percent < 0.05)
		return (struct human_text){ "<0.1%" };
	struct human_text out;
	snprintf(out.text, sizeof(out.text), "%.1f%%", part < whole ? MIN_OF(percent, 99.9) : percent);
	return out;
}
