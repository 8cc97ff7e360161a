// flags: -O0 -g -std=c++20
// check: --function 'dsp::*' --never-calls @alloc
// expect: fail
#include <concepts>
#include <cstdio>
namespace dsp {
float gain(float x) { return x * 2; }
template <std::floating_point T> T *delay_line(T x) { return new T(x); }
}
int main() { std::printf("%g\n", *dsp::delay_line(dsp::gain(0.5f))); }
