// For the stepper: goroutines that take every way of leaving a function that Go has.
// The argument "signals" adds faults and a loop that only a signal can stop; "collect" runs the collector.
package main

import (
	"crypto/md5"
	"os"
	"reflect"
	"runtime"
	"syscall"
	"time"
)

type shape interface{ area() int }
type square struct{ side, unused int }

func (s square) area() int { return s.side * s.side }

var total int
var kept [][]*int

//go:noinline
func descend(depth int) int {
	var frame [40]int
	frame[depth%len(frame)] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[total&31]
}

// The assembler makes and frees these frames in two steps: the first on RISC-V, the second on arm64.
//
//go:noinline
func largeFrame(i int) int64 {
	var frame [320]int64
	frame[i] = int64(descend(1))
	return frame[total&255]
}

//go:noinline
func hugeFrame(i int) int64 {
	var frame [630]int64
	frame[i] = largeFrame(i)
	return frame[total&255]
}

//go:noinline
func load(from *int) int { return *from }

//go:noinline
func survive(work func()) {
	defer func() { recover() }()
	work()
}

//go:noinline
func dispatch(s shape, work func() int) {
	names := map[string]int{"one": s.area(), "two": work()}
	total += names["two"] + int(md5.Sum([]byte("x"))[0]) + time.Now().Nanosecond()&1
	reflect.ValueOf(work).Call(nil)
}

//go:noinline
func spin() {
	for i := 0; i < 700; i++ {
		total += load(&i)
		total ^= i * i
	}
}

func round(mode string) {
	total += int(hugeFrame(3)) + descend(5)
	dispatch(&square{2, 0}, square{3, 0}.area)
	survive(func() { panic("thrown") })
	runtime.Gosched()
	syscall.Getppid()
	switch mode {
	case "signals":
		survive(func() { load(nil) })
		spin()
	case "collect":
		kept = append(kept, make([]*int, 5000))
		runtime.GC()
	}
}

func worker(mode string, done chan int) {
	for {
		round(mode)
		done <- 1
	}
}

func init() { runtime.LockOSThread() }

func main() {
	mode, done := os.Args[1], make(chan int)
	runtime.GOMAXPROCS(1)
	syscall.Tgkill(os.Getpid(), os.Getpid(), syscall.SIGUSR1)
	runtime.UnlockOSThread()
	go func() {
		go worker(mode, done)
		for {
			total += <-done
			go func() { total++ }()
		}
	}()
	select {}
}
