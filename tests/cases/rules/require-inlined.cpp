// flags: -O2 -gline-tables-only -fdebug-info-for-profiling
// input: database
// check: --closed-world --function Table::find --require nounwind
// expect: pass
struct Table { int *keys; int count; int find(int key) const; };
int Table::find(int key) const { for (int i = 0; i < count; i++) if (keys[i] == key) return i; return -1; }
int (Table::*volatile method)(int) const = &Table::find;
int main(int argc, char **) { int keys[3] = {1, argc, 3}; Table t{keys, argc & 3}; return t.find(3) + (t.*method)(2); }
