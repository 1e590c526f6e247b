// Spends its time in Go, in C, and in Go that C has called. Then the collector does.
package main

/*
extern void fromC(void);
static __attribute__((noinline)) long c_leaf(long n) { volatile long s = 0; while (n--) s += n; return s; }
static __attribute__((noinline)) long c_entry(long n) { long s = c_leaf(n); fromC(); return s; }
*/
import "C"

import (
	"runtime"
	"time"
)

type node struct{ next *node }

var total int
var list *node

func mix(i int) int { return (total*31 + i) % 1000003 }

//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		total = mix(i)
	}
}

//export fromC
func fromC() { spin() }

//go:noinline
func viaC() { total += int(C.c_entry(500000)) }

func main() {
	for i := 0; i < 50000; i++ {
		list = &node{list}
	}
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		spin()
		viaC()
		runtime.GC()
	}
}
