// flags: -O2 -g
// check: --function 'is_*' --never-calls @alloc
// expect: fail all
// A `const` function may still allocate, as those that register a type on their first call do.
unsigned long widget_get_type(void) __attribute__((const));
int is_widget(unsigned long type) { return type == widget_get_type(); }
