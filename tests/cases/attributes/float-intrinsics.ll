; source: LangRef
; must: @capped ret nofpclass(nan pinf)
; must-not: @capped_by_any ret nofpclass(qnan)
; must-not: @capped_or_nan ret nofpclass(qnan)
; must: @power ret nofpclass(ninf nnorm sub nzero)
; must-not: @power ret nofpclass(pzero)
; must-not: @half_power ret nofpclass(psub)
; must: @magnitude ret range(i32 0, -2147483648)
; must-not: @root ret range(i32 0, -2147483648)
; must: @is_large ret noundef
; must-not: @may_be_large ret noundef
; why: minimumnum yields a NaN only from two, AMD's exponential flushes only floats, and only fabs fixes the sign of a NaN.
define float @capped(float %x) {
  %least = call float @llvm.minimumnum.f32(float %x, float 1.0)
  ret float %least
}
define float @capped_by_any(float %x, float %y) {
  %least = call float @llvm.minimumnum.f32(float %x, float %y)
  ret float %least
}
define float @capped_or_nan(float %x) {
  %least = call float @llvm.minimum.f32(float %x, float 1.0)
  ret float %least
}
define float @power(float %x) {
  %power = call float @llvm.amdgcn.exp2.f32(float %x)
  ret float %power
}
define half @half_power(half %x) {
  %power = call half @llvm.amdgcn.exp2.f16(half %x)
  ret half %power
}
define i32 @magnitude(float %x) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %bits = bitcast float %magnitude to i32
  ret i32 %bits
}
define i32 @root(float %x) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %root = call float @llvm.sqrt.f32(float %magnitude)
  %bits = bitcast float %root to i32
  ret i32 %bits
}
define i1 @is_large(float noundef %x) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %bits = bitcast float %magnitude to i32
  %large = icmp samesign ugt i32 %bits, 1065353216
  ret i1 %large
}
define i1 @may_be_large(float noundef %x) {
  %bits = bitcast float %x to i32
  %large = icmp samesign ugt i32 %bits, 1065353216
  ret i1 %large
}
