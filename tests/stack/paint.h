// Measures the stack that a call uses: it paints the stack, makes the call, and finds the lowest byte that has changed.
#ifdef __cplusplus
extern "C" {
#endif

// Prints the name and the bytes on a line.
void measure(const char *name, void (*function)(void));
void report(const char *name, unsigned long bytes);
#define MEASURE(function) measure(#function, function)

#ifdef __cplusplus
}
#endif
