; source: LangRef
; must: @f1 arg0 initializes((0, 1), (2, 3))
; lacks: (50000, 50001)
; why: Each level doubles the disjoint spans that are written, so their number needs a limit.
define void @f0(ptr %p) {
  store i8 0, ptr %p
  ret void
}
define void @f1(ptr %p) {
  call void @f0(ptr %p)
  %q = getelementptr i8, ptr %p, i64 2
  call void @f0(ptr %q)
  ret void
}
define void @f2(ptr %p) {
  call void @f1(ptr %p)
  %q = getelementptr i8, ptr %p, i64 4
  call void @f1(ptr %q)
  ret void
}
define void @f3(ptr %p) {
  call void @f2(ptr %p)
  %q = getelementptr i8, ptr %p, i64 8
  call void @f2(ptr %q)
  ret void
}
define void @f4(ptr %p) {
  call void @f3(ptr %p)
  %q = getelementptr i8, ptr %p, i64 16
  call void @f3(ptr %q)
  ret void
}
define void @f5(ptr %p) {
  call void @f4(ptr %p)
  %q = getelementptr i8, ptr %p, i64 32
  call void @f4(ptr %q)
  ret void
}
define void @f6(ptr %p) {
  call void @f5(ptr %p)
  %q = getelementptr i8, ptr %p, i64 64
  call void @f5(ptr %q)
  ret void
}
define void @f7(ptr %p) {
  call void @f6(ptr %p)
  %q = getelementptr i8, ptr %p, i64 128
  call void @f6(ptr %q)
  ret void
}
define void @f8(ptr %p) {
  call void @f7(ptr %p)
  %q = getelementptr i8, ptr %p, i64 256
  call void @f7(ptr %q)
  ret void
}
define void @f9(ptr %p) {
  call void @f8(ptr %p)
  %q = getelementptr i8, ptr %p, i64 512
  call void @f8(ptr %q)
  ret void
}
define void @f10(ptr %p) {
  call void @f9(ptr %p)
  %q = getelementptr i8, ptr %p, i64 1024
  call void @f9(ptr %q)
  ret void
}
define void @f11(ptr %p) {
  call void @f10(ptr %p)
  %q = getelementptr i8, ptr %p, i64 2048
  call void @f10(ptr %q)
  ret void
}
define void @f12(ptr %p) {
  call void @f11(ptr %p)
  %q = getelementptr i8, ptr %p, i64 4096
  call void @f11(ptr %q)
  ret void
}
define void @f13(ptr %p) {
  call void @f12(ptr %p)
  %q = getelementptr i8, ptr %p, i64 8192
  call void @f12(ptr %q)
  ret void
}
define void @f14(ptr %p) {
  call void @f13(ptr %p)
  %q = getelementptr i8, ptr %p, i64 16384
  call void @f13(ptr %q)
  ret void
}
define void @f15(ptr %p) {
  call void @f14(ptr %p)
  %q = getelementptr i8, ptr %p, i64 32768
  call void @f14(ptr %q)
  ret void
}
