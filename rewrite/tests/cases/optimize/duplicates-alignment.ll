; With no alignment, this load would take that of its vector, which is more than either has.
; in @bytes has: ptr*align 1 %p
; in @words has: ptr*align 4 %p
define internal <4 x i32> @bytes(ptr %p, <4 x i1> %mask) minsize noinline {
  %v = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr align 1 %p, <4 x i1> %mask, i32 4)
  ret <4 x i32> %v
}
define internal <4 x i32> @words(ptr %p, <4 x i1> %mask) minsize noinline {
  %v = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr align 4 %p, <4 x i1> %mask, i32 4)
  ret <4 x i32> %v
}
define <4 x i32> @main(ptr %p, ptr %q, <4 x i1> %mask) {
  %a = call <4 x i32> @bytes(ptr %p, <4 x i1> %mask)
  %b = call <4 x i32> @words(ptr %q, <4 x i1> %mask)
  %sum = add <4 x i32> %a, %b
  ret <4 x i32> %sum
}
