// Goroutines whose stacks grow, and which change threads, in the middle of calls.
package main

import (
	"fmt"
	"runtime"
	"time"
)

//go:noinline
func descend(depth int) int {
	var frame [48]int
	frame[depth%len(frame)] = depth
	if depth == 0 {
		time.Sleep(20 * time.Millisecond)
		runtime.GC()
		return 0
	}
	return descend(depth-1) + frame[depth%len(frame)]
}

//go:noinline
func worker(results chan int) {
	results <- descend(49)
}

func main() {
	results := make(chan int)
	for i := 0; i < 4; i++ {
		go worker(results)
	}
	fmt.Println("sum", <-results+<-results+<-results+<-results)
}
