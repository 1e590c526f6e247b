// Passes Go's types to functions, and writes to the file os.Args[1] what a probe of each should show.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

var out *os.File

type Name string

type Stop struct {
	id   int16
	town string
	open bool
}

type Pair struct{ cells [2]int32 }

func list(items interface{}) string {
	return "{" + strings.Join(strings.Fields(strings.Trim(fmt.Sprint(items), "[]")), ",") + "}"
}

//go:noinline
func integers(a int8, b uint16, c int64, d int, e bool, f uint32) {
	fmt.Fprintf(out, "integers a=%d b=%d c=%d d=%d e=%t f=%d\n", a, b, c, d, e, f)
}

//go:noinline
func texts(first string, n int32, second Name) {
	fmt.Fprintf(out, "texts first=%q n=%d second=%q\n", first, n, second)
}

//go:noinline
func slices(stops []int32, data []byte, names []string) {
	fmt.Fprintf(out, "slices stops=%s data=%s names=%s\n", list(stops), list(data), list(fmt.Sprintf("%q", names)))
}

// There are too many for the registers, and a later one still fits.
//
//go:noinline
func many(a, b, c, d, e, f, g string, h []int16, i int8, j string, k uint8) {
	fmt.Fprintf(out, "many a=%q b=%q c=%q d=%q e=%q f=%q g=%q h=%s i=%d j=%q k=%d\n",
		a, b, c, d, e, f, g, list(h), i, j, k)
}

//go:noinline
func mixed(x float64, s Stop, p Pair, none struct{}, n int) {
	fmt.Fprintf(out, "mixed x=%v s.id=%d s.town=%q s.open=%t p.cells=%s n=%d\n",
		x, s.id, s.town, s.open, list(p.cells), n)
}

//go:noinline
func unnamed(_ int, _ string, err error, unused int, last string) {
	fmt.Fprintf(out, "unnamed unused=9 last=%q\n", last)
}

//go:noinline
func (s *Stop) method(n int) {
	fmt.Fprintf(out, "method town=%q n=%d\n", s.town, n)
}

//go:noinline
func (Stop) nameless(n int) {
	fmt.Fprintf(out, "nameless n=%d\n", n)
}

//go:noinline
func generic[T any](item T, n int) {
	fmt.Fprintf(out, "generic item=%q n=%d\n", interface{}(item), n)
}

var kept *int

//go:noinline
func escapes(n int, text string) {
	kept = &n
	fmt.Fprintf(out, "escapes n=%d text=%q\n", n, text)
}

// It is inlined, and also called.
func both(_ int, n int, text string) int {
	return n + len(text)
}

var callBoth = both

//go:noinline
func results(p Pair, n int) (count int, text string, q Pair, stops []int32) {
	count, text, q, stops = -n, strings.Repeat("r", n), Pair{[2]int32{p.cells[1], 8}}, []int32{int32(n), -1}
	fmt.Fprintf(out, "results count=%d text=%q q.cells=%s stops=%s\n", count, text, list(q.cells), list(stops))
	return
}

//go:noinline
func deferred(n int) (text string, count int) {
	defer func() {
		count++
		fmt.Fprintf(out, "deferred text=%q count=%d\n", text, count)
	}()
	return "late", n
}

//go:noinline
func single(n int) string {
	fmt.Fprintf(out, "single retval=%q\n", "abcdef"[:n])
	return "abcdef"[:n]
}

//go:noinline
func double(n int) (int64, string) {
	fmt.Fprintf(out, "double retval.r0=%d retval.r1=\"two\"\n", int64(n)<<33)
	return int64(n) << 33, "two"
}

var keptText *string

//go:noinline
func blank(n int) (_ int, text string, _ bool, count int) {
	keptText = &text
	fmt.Fprintf(out, "blank text=\"kept\" count=%d\n", n)
	return 1, "kept", true, n
}

//go:noinline
func small(_ bool, on bool, n int8) {
	fmt.Fprintf(out, "small on=%t n=%d\n", on, n)
}

// A probe goes on each of its instructions.
//
//go:noinline
func stepped(n int, text string, stops []int32, wide int64) int {
	total := 0
	for i := 0; i < 2; i++ {
		total += callBoth(0, n, text) + int(stops[i])
	}
	return total + n + len(text) + int(wide>>32)
}

func main() {
	out, _ = os.Create(os.Args[1])
	integers(-3, 65000, -5000000000, -70000, true, 4000000000)
	texts("north/gate"[2:7], -4, "Ely")
	texts("", 0, "a\x00b")
	slices([]int32{4, -5, 6}, []byte{1, 0, 255}, []string{"Ely", ""})
	slices(nil, []byte{}, nil)
	many("a", "bb", "c", "d", "e", "f", "g", []int16{-1, 2}, -9, "j", 200)
	stop := Stop{-7, "Bath", true}
	mixed(0.5, stop, Pair{[2]int32{3, -4}}, struct{}{}, 11)
	unnamed(1, "two", errors.New("three"), 9, "last")
	stop.method(12)
	stop.nameless(13)
	generic("any", 14)
	escapes(15, "heap")
	fmt.Fprintf(out, "both n=16 text=\"both\"\n")
	callBoth(both(0, len(os.Args), "x"), 16, "both")
	results(Pair{[2]int32{1, 2}}, 3)
	deferred(17)
	single(4)
	double(5)
	blank(18)
	small(false, true, 19)
	stepped(1234, "step", []int32{7, -8}, 0x500000006)
}
