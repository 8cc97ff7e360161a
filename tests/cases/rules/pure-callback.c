// flags: -O0 -g
// check: --function total --never-calls slow_weight
// expect: fail
int sum_by(const int *items, int count, int (*weigh)(int)) __attribute__((pure));
int slow_weight(int x) { return x * x; }
int total(const int *items, int count) { return sum_by(items, count, slow_weight); }
