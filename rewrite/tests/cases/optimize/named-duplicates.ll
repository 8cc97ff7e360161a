; Equal functions keep the addresses that aliases and `llvm.used` name.
; has: @y = alias i32 (i32), ptr @b
; has: [ptr @b]
@llvm.used = appending global [1 x ptr] [ptr @b], section "llvm.metadata"
@x = alias i32 (i32), ptr @a
@y = alias i32 (i32), ptr @b

define internal i32 @a(i32 %p) unnamed_addr minsize {
  %q = mul i32 %p, %p
  ret i32 %q
}

define internal i32 @b(i32 %p) unnamed_addr minsize {
  %q = mul i32 %p, %p
  ret i32 %q
}

define i1 @t() {
  %c = icmp eq ptr @x, @y
  ret i1 %c
}
