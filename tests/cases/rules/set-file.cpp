// flags: -O1 -g -std=c++17
// check: --never-calls @file --function 'uses_*'
// expect: fail all
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sys/syscall.h>
#include <unistd.h>
static void clean_up() { remove("lock"); }
bool uses_stream(const char *name) { return std::ifstream(name).good(); }
bool uses_filesystem(const std::filesystem::path &path) { return exists(path); }
long uses_raw_call(const char *name) { return syscall(SYS_openat, -100, name, 0); }
void uses_handler() { atexit(clean_up); exit(0); }
