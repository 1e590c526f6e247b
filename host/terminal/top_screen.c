#include "host/terminal/top_screen.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <term.h>
#include <wchar.h>

#define ESCAPE 27
#define ESCAPE_DELAY_MS 50
/* On fewer lines, the list alone is shown. */
#define MIN_FRAMED_HEIGHT 6

struct top_screen {
	FILE *keyboard;
	SCREEN *curses; /* NULL before the first draw. */
	size_t first_row, list_height;
};

static bool can_move_cursor(void)
{
	int status;
	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	bool can = tigetstr("cup") != NULL;
	del_curterm(cur_term);
	return can;
}

static FILE *take_keyboard(void)
{
	if (!isatty(STDIN_FILENO))
		return fopen("/dev/tty", "re");
	int keyboard = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	dup2(nothing, STDIN_FILENO);
	return fdopen(keyboard, "r");
}

bool top_screen_open(struct top_screen **out, struct error *err)
{
	if (!isatty(STDOUT_FILENO))
		return error_set(
			err,
			"top needs a terminal, and stdout is not one. For a file or a pipe, use 'xanalyze record' and then 'xanalyze report'");
	if (!can_move_cursor())
		return error_set(err,
		                 "top cannot draw on a terminal of type '%s'. Set TERM, for example to xterm",
		                 getenv("TERM") ?: "");
	FILE *keyboard = take_keyboard();
	if (!keyboard)
		return error_errno(err, "cannot read the keyboard");
	setlocale(LC_CTYPE, "");
	*out = must_calloc(1, sizeof(**out));
	(*out)->keyboard = keyboard;
	return true;
}

void top_screen_close(struct top_screen *screen)
{
	if (!screen)
		return;
	if (screen->curses) {
		endwin();
		delscreen(screen->curses);
	}
	fclose(screen->keyboard);
	free(screen);
}

static bool start_curses(struct top_screen *screen)
{
	/* With these, curses would keep one size for ever. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	screen->curses = newterm(NULL, stdout, screen->keyboard);
	if (!screen->curses)
		return false;
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return true;
}

/* What the locale cannot show becomes \xNN, as other unprintable bytes have. */
static void draw_line(int y, const char *text, chtype style)
{
	attr_set(style, 0, NULL);
	mvhline(y, 0, ' ' | style, COLS);
	for (int x = 0; *text;) {
		wchar_t character = 0;
		size_t length = mbrtowc(&character, text, strlen(text), &(mbstate_t){ 0 });
		int width = length <= MB_CUR_MAX ? wcwidth(character) : -1;
		char escaped[sizeof("\\xff")];
		snprintf(escaped, sizeof(escaped), "\\x%02x", (unsigned char)*text);
		int end = x + (width < 0 ? (int)strlen(escaped) : width);
		if (end > COLS || x == COLS)
			break;
		mvaddnstr(y, x, width < 0 ? escaped : text, width < 0 ? -1 : (int)length);
		text += width < 0 ? 1 : length;
		x = end;
	}
}

void top_screen_draw(struct top_screen *screen, const struct top_page *page)
{
	if (!screen->curses && !start_curses(screen))
		return;
	erase();
	int top = 0, bottom = LINES;
	if (LINES >= MIN_FRAMED_HEIGHT) {
		draw_line(top++, page->title, A_REVERSE | A_BOLD);
		draw_line(top++, page->status, A_NORMAL);
		draw_line(top++, page->headings, A_BOLD | A_UNDERLINE);
		draw_line(--bottom, page->keys, A_REVERSE);
		if (*page->message)
			draw_line(--bottom, page->message, A_BOLD);
	}
	size_t height = screen->list_height = (size_t)MAX_OF(bottom - top, 1);
	screen->first_row = MIN_OF(screen->first_row, page->row_count - MIN_OF(page->row_count, height));
	screen->first_row = MIN_OF(screen->first_row, page->selected);
	if (page->selected >= screen->first_row + height)
		screen->first_row = page->selected + 1 - height;
	for (size_t row = screen->first_row; row < page->row_count && top < bottom; row++)
		draw_line(top++, page->rows[row], row == page->selected ? A_REVERSE : A_NORMAL);
	refresh();
}

enum top_key top_screen_key(struct top_screen *screen)
{
	static const struct {
		enum top_key key;
		int codes[6];
	} bindings[] = {
		{ TOP_NONE, { ERR } },
		{ TOP_UP, { KEY_UP, 'k' } },
		{ TOP_DOWN, { KEY_DOWN, 'j' } },
		{ TOP_PAGE_UP, { KEY_PPAGE } },
		{ TOP_PAGE_DOWN, { KEY_NPAGE } },
		{ TOP_HOME, { KEY_HOME, 'g' } },
		{ TOP_END, { KEY_END, 'G' } },
		{ TOP_ENTER, { KEY_ENTER, KEY_RIGHT, '\n', '\r' } },
		{ TOP_BACK, { KEY_LEFT, KEY_BACKSPACE, ESCAPE, '\b', 0x7f } },
		{ TOP_FUNCTIONS, { 'f' } },
		{ TOP_SORT, { 's' } },
		{ TOP_PAUSE, { 'p', ' ' } },
		{ TOP_RESET, { 'r' } },
		{ TOP_QUIT, { 'q' } },
	};
	int code = screen->curses ? getch() : ERR;
	for (size_t i = 0; i < ARRAY_LEN(bindings); i++)
		for (const int *bound = bindings[i].codes; *bound; bound++)
			if (*bound == code)
				return bindings[i].key;
	return TOP_OTHER;
}

size_t top_screen_list_height(const struct top_screen *screen)
{
	return screen->list_height;
}
