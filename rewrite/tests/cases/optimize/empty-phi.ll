; A phi in a block that nothing leads to has no operands.
; has: phi ptr
target triple = "nvptx64-nvidia-cuda"

define void @k(ptr %o) noinline optnone {
  ret void
x:
  %p = phi ptr
  store i32 0, ptr %p
  ret void
}
