; The vector forms are those of the old signature.
; has: @f(i32 %b)
; lacks: vector-function-abi-variant
@llvm.compiler.used = appending global [1 x ptr] [ptr @vf], section "llvm.metadata"
declare <4 x i32> @vf(<4 x i32>, <4 x i32>)

define internal i32 @f(i32 %a, i32 %b) {
  %r = mul i32 %b, %b
  ret i32 %r
}

define i32 @t(i32 %a, i32 %b) {
  %r = call i32 @f(i32 %a, i32 %b) "vector-function-abi-variant"="_ZGV_LLVM_N4vv_f(vf)"
  ret i32 %r
}
