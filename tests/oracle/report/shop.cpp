#include <cstdio>
#include <cstdlib>
#include <utility>

void audit();
int counter;
void *kept;

void count() { counter++; }
#define ONE(n) void step_##n() { count(); }
#define TEN(n) ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4) ONE(n##5) ONE(n##6) ONE(n##7) ONE(n##8) ONE(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4) HUNDRED(5) HUNDRED(6)
void steps() { step_100(), step_101(), step_102(), step_103(), step_104(), step_105(), step_106(), step_107(), step_108(), step_109(); }

struct AVeryLongNameWithNoPlaceToBreakItThatGoesOnAndOnUntilItIsWiderThanAnyNarrowWindowCouldEverShow {};
template <class Item, int Size> struct Basket { static int weigh() { return Size * counter; } };
using Item = AVeryLongNameWithNoPlaceToBreakItThatGoesOnAndOnUntilItIsWiderThanAnyNarrowWindowCouldEverShow;

int subtotal(int price) { std::swap(price, counter); return Basket<Item, 1>::weigh() + Basket<Item, 2>::weigh(); }
int total(int price) { return subtotal(price) + 1; }
void *reserve(int bytes) { return malloc(bytes); }
void release() { free(kept); }
void checkout(int price) { kept = reserve(total(price)); }
void close_books() { audit(); }

int main(int count, char **) {
  steps();
  checkout(count);
  release();
  close_books();
  printf("%d\n", counter);
}
