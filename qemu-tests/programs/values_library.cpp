// Packs, views, unions and captures, whose bytes are not all part of their value.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa)) // Or the caller would not store the members that go unread.
#endif

volatile long total;
int offset = -1; // A lambda's capture has this name too.

template <class... Terms> KEPT void add_all(int first, Terms... terms)
{
	total = first + (terms + ...);
}

struct Root {
};

// Its two constructors take different hidden parameters. gcc makes both call a third, under noipa.
struct Account : virtual Root {
	template <class... Terms> KEPT Account(int first, Terms... terms)
	{
		total = first + (terms + ...);
	}
};

struct Savings : Account {
	Savings(int one) : Account(4 * one, 5 * one)
	{
	}
};

struct Slice {
	const char *data;
	int size;
};

struct File {
	const char *name;
	int size;
};

struct Token {
	int kind;
	union {
		long number;
		const char *word;
	};
};

struct Left {
	int id = 1, side = 2;
};

struct Right {
	int id = 3;
};

struct Both : Left, Right {
	int side = 4;
};

KEPT void refer_to_view(const std::string_view &view)
{
	total = view.size() + (long)view.data();
}

KEPT void take_view(std::string_view view)
{
	total = view.size() + (long)view.data();
	refer_to_view(view);
}
KEPT void take_string(const std::string &text)
{
	total = text.size();
}
KEPT void take_bytes(const std::vector<char> &bytes)
{
	total = bytes.size();
}
KEPT void take_optional(const std::optional<int> &maybe)
{
	total = maybe.value_or(0);
}
KEPT void take_slice(const Slice *slice, const File *file)
{
	total = slice->size + file->size;
}
KEPT void take_token(const Token &token)
{
	total = token.kind;
}
KEPT void take_both(const Both &both)
{
	total = both.side;
}

int main(int one, char **)
{
	add_all(one, 20 * one, 300L * one);
	Account account(one, 2 * one);
	Savings savings(one);

	std::string path = "north/gate/camera/left";
	take_view(std::string_view(path).substr(6, 3 + one));
	take_view(std::string_view());
	take_view(std::string_view("ab\0cd", 4 + one));
	take_string(path);
	take_bytes({ 'x', 'y' });
	take_optional(std::nullopt);
	Slice slice = { path.data(), 5 };
	File file = { "notes.txt", 2 };
	take_slice(&slice, &file);
	take_token({ 1, { 77 } });
	take_both({});

	int offset = 60 * one;
	auto shift = [offset](int by) KEPT {
		total = offset + by; /* in the lambda */
	};
	shift(one);
}
