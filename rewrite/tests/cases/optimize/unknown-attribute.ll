; An attribute from a later release may tie an argument to its place, so the signature stays.
; has: define internal void @callee(i32*"attrium.code.200"="1 9" %unused, i32*%also)
declare void @work()

define internal void @callee(i32 "attrium.code.200"="1 9" %unused, i32 %also) noinline {
  call void @work()
  ret void
}

define void @caller(i32 %x) {
  call void @callee(i32 %x, i32 %x)
  ret void
}
