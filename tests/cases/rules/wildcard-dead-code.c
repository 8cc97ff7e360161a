// flags: -O0 -gline-tables-only
// check: --closed-world --function 'fs_*' --require norecurse
// expect: pass
int fs_read(int block) { return block * 2; }
int fs_rename(int from, int to) { return from + to; }
int main(int argc, char **argv) { return fs_read(argc); }
