; The depth is only counted up round the recursion, and the result only feeds itself.
; A variadic function, and both ends of a musttail call, keep their signatures.
; has: define internal void @walk(ptr*%node)
; lacks: %depth
; has: @variadic(i32*%unused, ...)
; has: @tail(i32*%unused)
; has: @target(i32*%unused)
; beyond-lto: %depth
declare void @visit(ptr)

define internal noundef i32 @walk(i32 noundef %depth, ptr %node) noinline {
  %empty = icmp eq ptr %node, null
  br i1 %empty, label %leaf, label %inner
leaf:
  ret i32 %depth
inner:
  %deeper = add i32 %depth, 1
  %left = load ptr, ptr %node
  %a = call noundef i32 @walk(i32 noundef %deeper, ptr %left)
  call void @visit(ptr %node)
  %sum = add i32 %a, %depth
  ret i32 %sum
}

define internal void @variadic(i32 %unused, ...) {
  call void @visit(ptr null)
  ret void
}

define internal void @target(i32 %unused) {
  call void @visit(ptr null)
  ret void
}

define internal void @tail(i32 %unused) {
  musttail call void @target(i32 %unused)
  ret void
}

define void @main(ptr %root, i32 %n) {
  call i32 @walk(i32 %n, ptr %root)
  call void (i32, ...) @variadic(i32 %n, i32 %n)
  call void @tail(i32 %n)
  ret void
}
