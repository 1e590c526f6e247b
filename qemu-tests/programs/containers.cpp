// Passes the C++ library's types to functions, and writes to the file argv[1] what a probe of each should
// show.
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

using std::string, std::string_view, std::vector;

enum class Color {
	red,
	green
};

struct Point {
	int x, y, z;
};

struct Route {
	int id;
	string town;
	vector<int> stops;
};

struct Tree {
	int id;
	vector<Tree> children;
};

#define TEN(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
struct Crowd {
	string TEN(a), TEN(b), TEN(c), TEN(d);
	int last;
};

static FILE *out;

static void put(const char *text)
{
	fputs(text, out);
}

static void show(long long number)
{
	fprintf(out, "%lld", number);
}

static void show(Color color)
{
	put(color == Color::red ? "red" : "green");
}

static void show(string_view text)
{
	put("\"");
	for (char c : text)
		if (c < ' ')
			fprintf(out, "\\x%02x", c);
		else
			fprintf(out, c == '"' || c == '\\' ? "\\%c" : "%c", c);
	put("\"");
}

static void show(Point p)
{
	fprintf(out, "{x=%d,y=%d,z=%d}", p.x, p.y, p.z);
}

template <class List> static void show_all(const List &list)
{
	put("{");
	for (size_t i = 0; i < list.size(); i++) {
		put(i ? "," : "");
		if constexpr (std::is_same_v<List, vector<bool>>)
			put(list[i] ? "true" : "false");
		else if constexpr (std::is_same_v<List, vector<double>>)
			fprintf(out, "%g", list[i]);
		else
			show(list[i]);
	}
	put("}");
}

template <class T> static void show(const std::optional<T> &maybe)
{
	if (maybe)
		show(*maybe);
	else
		put("nullopt");
}

#define ONE(name, type, printing)                                                                            \
	KEPT void name(type v)                                                                               \
	{                                                                                                    \
		put("\n" #name " v=");                                                                       \
		printing(v);                                                                                 \
	}

using Three = std::array<int, 3>;
using None = std::array<int, 0>;
using Names = std::array<string, 2>;
using Fixed = std::span<const int, 2>;

ONE(text_ref, const string &, show)
ONE(view_value, string_view, show)
ONE(view_ref, const string_view &, show)
ONE(ints_ref, const vector<int> &, show_all)
ONE(ints_value, vector<int>, show_all)
ONE(bytes_ref, const vector<unsigned char> &, show_all)
ONE(wide_ref, const vector<long long> &, show_all)
ONE(reals_ref, const vector<double> &, show_all)
ONE(colors_ref, const vector<Color> &, show_all)
ONE(bits_ref, const vector<bool> &, show_all)
ONE(texts_ref, const vector<string> &, show_all)
ONE(points_ref, const vector<Point> &, show_all)
ONE(array_ref, const Three &, show_all)
ONE(array_value, Three, show_all)
ONE(none_ref, const None &, show_all)
ONE(names_ref, const Names &, show_all)
ONE(span_value, std::span<const int>, show_all)
ONE(fixed_value, Fixed, show_all)
ONE(maybe_value, std::optional<int>, show)
ONE(maybe_text, const std::optional<string> &, show)
ONE(maybe_point, const std::optional<Point> &, show)

KEPT void text_value(int before, string v, int after)
{
	fprintf(out, "\ntext_value before=%d v=", before);
	show(v);
	fprintf(out, " after=%d", after); /* in text_value */
}

static void show_route(const char *function, const char *prefix, const Route &r)
{
	fprintf(out, "\n%s %sid=%d %stown=", function, prefix, r.id, prefix);
	show(r.town);
	fprintf(out, " %sstops=", prefix);
	show_all(r.stops);
}

KEPT void route_ref(const Route &r)
{
	show_route("route_ref", "r.", r);
}

KEPT void route_value(Route r)
{
	show_route("route_value", "r.", r);
}

KEPT void shared(const std::shared_ptr<Route> &p)
{
	if (p)
		show_route("shared", "", *p);
	else
		put("\nshared id=(fault) town=(fault) stops=(fault)");
}

KEPT void unique(std::unique_ptr<Route> p)
{
	show_route("unique", "", *p);
}

KEPT void with_deleter(const std::unique_ptr<Route, void (*)(Route *)> &p)
{
	show_route("with_deleter", "", *p);
}

KEPT void parts(const Route &r, const vector<Point> &points, const std::optional<Point> &maybe)
{
	fprintf(out, "\nparts size=%zu count=%zu y=", r.town.size(), points.size());
	points.size() > 1 ? show(points[1].y) : put("(out of range)");
	put(maybe ? " has=true z=" : " has=false z=");
	maybe ? show(maybe->z) : put("(no value)");
}

KEPT void tree_ref(const Tree &t)
{
	fprintf(out, "\ntree_ref t.id=%d t.children={{id=%d,children={}}}", t.id, t.children[0].id);
}

KEPT void crowd_ref(const Crowd &c)
{
	fprintf(out, "\ncrowd_ref %s %d", c.a0.c_str(), c.last);
}

KEPT string make_text(int n)
{
	string text(n, 'm');
	fprintf(out, "\nmake_text retval=\"%s\"", text.c_str());
	return text;
}

KEPT string_view make_view(int n)
{
	fprintf(out, "\nmake_view retval=\"%.*s\"", n, "abcdefgh");
	return string_view("abcdefgh", n);
}

KEPT std::optional<int> make_maybe(int n)
{
	std::optional<int> maybe = n ? std::optional(-n) : std::nullopt;
	put("\nmake_maybe retval=");
	show(maybe);
	return maybe;
}

// Its views are not the program's to read.
KEPT void dangling(const string_view &v)
{
	fprintf(out, "\ndangling v=(%s)", (size_t)v.data() < 4096 ? "fault" : "zeros or fault");
}

static void pass_texts(char *edge)
{
	for (size_t length : { 0, 1, 10, 11, 15, 16, 22, 23, 24, 255, 256, 257, 5000 }) {
		string text;
		while (text.size() < length)
			text += (char)('a' + text.size() % 26);
		text_ref(text);
	}
	text_ref(string("a\0b\"\\\n", 6));
	text_ref(string(3, '\0'));
	text_ref(string(40, '\0') + "end");
	string shrunk = "a secret that was here before";
	shrunk.resize(4);
	text_ref(shrunk);
	text_value(1, "Ely", 2);
	text_value(3, "Saffron Walden and beyond", 4);

	memset(edge - 64, 'e', 64);
	for (string_view view :
	     { string_view("north/gate").substr(2, 5), string_view(), string_view("ab\0cd", 5),
	       string_view(edge - 16, 16), string_view(edge - 13, 13), string_view(edge, 0) }) {
		view_value(view);
		view_ref(view);
	}
	dangling(string_view(edge, 4));
	dangling(string_view((char *)16, 4));
}

static void pass_lists(char *edge)
{
	vector<int> many(100), stops = { 4, -5, 6 };
	for (int i = 0; i < 100; i++)
		many[i] = i * i - 50;
	for (const vector<int> &list : { stops, vector<int>(), vector<int>(3), many })
		ints_ref(list);
	ints_value(stops);
	bytes_ref({ 1, 0, 255 });
	wide_ref({ -5000000000, 7 });
	reals_ref({ 0.5, -2 });
	colors_ref({ Color::green, Color::red });
	for (size_t length : { 0, 3, 35, 64, 70 }) {
		vector<bool> bits;
		while (bits.size() < length)
			bits.push_back(bits.size() % 3 == 0);
		bits_ref(bits);
	}
	texts_ref({ "Ely", "", "a name that is too long to be short" });
	texts_ref({});
	texts_ref(vector<string>(9, "x"));
	points_ref({ { 1, 2, 3 }, { -4, 0, 6 } });
	array_ref({ 7, -8, 9 });
	array_value({ 7, -8, stops[0] });
	none_ref({});
	names_ref({ "one", "two" });
	int *last = (int *)edge - 3;
	last[0] = 1, last[1] = -2, last[2] = 0;
	for (std::span<const int> span :
	     { std::span(stops).subspan(1), std::span<int>(), std::span(last, 3) })
		span_value(span);
	fixed_value(Fixed(stops.data(), 2));
}

int main(int, char **arguments)
{
	out = fopen(arguments[1], "w");
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *edge =
		(char *)mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
	mprotect(edge, page, PROT_NONE);
	pass_texts(edge);
	pass_lists(edge);

	maybe_value(0);
	maybe_value(-7);
	maybe_value(std::nullopt);
	maybe_text("Ely");
	maybe_text(std::nullopt);
	maybe_point(Point{ 1, 2, 3 });
	maybe_point(std::nullopt);

	Route route = { 7, "Ely", { 4, -5, 6 } };
	route_ref(route);
	route_value(route);
	shared(std::make_shared<Route>(route));
	shared(nullptr);
	unique(std::make_unique<Route>(route));
	with_deleter({ &route, [](Route *) {} });
	parts(route, { { 1, 2, 3 }, { 4, 5, 6 } }, Point{ 7, 8, 9 });
	parts({ 8, "Saffron Walden and beyond", {} }, { { 1, 2, 3 } }, std::nullopt);
	tree_ref({ 1, { { 2, {} } } });
	Crowd crowd = {};
	crowd.a0 = "first";
	crowd.last = 41;
	crowd_ref(crowd);
	for (int n : { 0, 3, 40 }) {
		make_text(n);
		make_view(n % 7);
		make_maybe(n);
	}
	return fclose(out);
}
