#include "target/base/small_libc.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/io.h"

struct printer {
	char *text;
	size_t size, length;
	va_list arguments;
};

struct conversion {
	size_t width, precision;
	char padding, letter;
	bool is_wide; /* Its argument has 64 bits. */
};

static void put(struct printer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++, out->length++)
		if (out->length + 1 < out->size)
			out->text[out->length] = text[i];
}

static void put_padded(struct printer *out, const struct conversion *conversion, const char *text,
                       size_t length)
{
	if (conversion->padding == '0' && *text == '-')
		put(out, text, 1);
	for (size_t i = length; i < conversion->width; i++)
		put(out, &conversion->padding, 1);
	size_t done = conversion->padding == '0' && *text == '-';
	put(out, text + done, length - done);
}

static void put_number(struct printer *out, const struct conversion *conversion)
{
	bool is_signed = conversion->letter == 'd';
	uint64_t value =
		conversion->is_wide ? va_arg(out->arguments, uint64_t) : va_arg(out->arguments, uint32_t);
	if (is_signed && !conversion->is_wide)
		value = (uint64_t)(int32_t)value;
	bool is_negative = is_signed && (int64_t)value < 0;
	unsigned base = conversion->letter == 'x' ? 16 : 10;
	char digits[24], *const end = digits + sizeof(digits), *first = end;
	for (value = is_negative ? -value : value; value || first == end; value /= base)
		*--first = "0123456789abcdef"[value % base];
	if (is_negative)
		*--first = '-';
	put_padded(out, conversion, first, (size_t)(end - first));
}

/* `*format` goes from just after the percent sign to the conversion's letter. */
static struct conversion take_conversion(struct printer *out, const char **format)
{
	const char *next = *format;
	struct conversion conversion = { .precision = SIZE_MAX, .padding = *next == '0' ? '0' : ' ' };
	for (; *next >= '0' && *next <= '9'; next++)
		conversion.width = conversion.width * 10 + (size_t)(*next - '0');
	if (!strncmp(next, ".*s", 3)) {
		conversion.precision = (size_t)va_arg(out->arguments, int);
		next += 2;
	}
	size_t size_letters = strspn(next, "lz");
	conversion.is_wide = size_letters > (sizeof(long) < sizeof(uint64_t));
	*format = next + size_letters;
	conversion.letter = **format;
	return conversion;
}

static void put_conversion(struct printer *out, const struct conversion *conversion)
{
	char letter = conversion->letter;
	if (letter == 'd' || letter == 'u' || letter == 'x') {
		put_number(out, conversion);
	} else if (letter == 's') {
		const char *string = va_arg(out->arguments, const char *);
		put_padded(out, conversion, string,
		           strnlen(string, MIN_OF(conversion->precision, INT32_MAX)));
	} else {
		assert(letter == 'c' || letter == '%');
		char character = (char)(letter == 'c' ? va_arg(out->arguments, int) : '%');
		put_padded(out, conversion, &character, 1);
	}
}

KEPT int small_vsnprintf(char *text, size_t size, const char *format, va_list arguments)
{
	struct printer out = { .text = text, .size = size };
	va_copy(out.arguments, arguments);
	while (*format) {
		const char *start = format++;
		if (*start != '%') {
			put(&out, start, 1);
			continue;
		}
		struct conversion conversion = take_conversion(&out, &format);
		put_conversion(&out, &conversion);
		format++;
	}
	va_end(out.arguments);
	if (size)
		text[MIN_OF(out.length, size - 1)] = '\0';
	return (int)out.length;
}

KEPT char *small_strstr(const char *haystack, const char *needle)
{
	for (size_t length = strlen(needle); strncmp(haystack, needle, length) != 0; haystack++)
		if (!*haystack)
			return NULL;
	return (char *)haystack;
}

KEPT char *small_strerror(int number)
{
	static const uint8_t numbers[] = {
		EPERM, ENOENT, ESRCH,        EIO,     E2BIG,     ENOEXEC, EBADF,      EAGAIN,  ENOMEM, EACCES,
		EBUSY, EEXIST, ENODEV,       ENOTDIR, EISDIR,    EINVAL,  EMFILE,     ETXTBSY, EFBIG,  ENOSPC,
		EROFS, EPIPE,  ENAMETOOLONG, ENOSYS,  ENOTEMPTY, ELOOP,   EOPNOTSUPP, EDQUOT,
	};
	static char unknown[sizeof("error -2147483648")];
	const char *text =
		"Operation not permitted\0No such file or directory\0No such process\0I/O error\0"
		"Argument list too long\0Exec format error\0Bad file descriptor\0Try again\0Out of memory\0"
		"Permission denied\0Resource busy\0File exists\0No such device\0Not a directory\0Is a directory\0"
		"Invalid argument\0Too many open files\0Text file busy\0File too large\0No space left on device\0"
		"Read-only file system\0Broken pipe\0Filename too long\0Function not implemented\0"
		"Directory not empty\0Symbolic link loop\0Not supported\0Quota exceeded";
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++, text += strlen(text) + 1)
		if (numbers[i] == number)
			return (char *)text;
	snprintf(unknown, sizeof(unknown), "error %d", number);
	return unknown;
}

KEPT void small_assert_fail(const char *condition, const char *file, int line, const char *function)
{
	(void)function;
	char text[256];
	snprintf(text, sizeof(text), "xagent: bug at %s:%d: %s is false\n", file, line, condition);
	write_all(STDERR_FILENO, text, strlen(text));
	__builtin_trap();
}

void copy_text(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);
	memcpy(to, from, length);
	to[length] = '\0';
}
