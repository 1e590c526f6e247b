/* A library that calls back, and shows no sign of what its callers do. */
int apply(int (*function)(int), int value)
{
	return function(value) + 1;
}

__attribute__((used)) static volatile int forwarder_version = 7;

/* Its exit is in a function that cannot be known. */
int forward(int (*function)(int), int value)
{
	return function(value);
}
