; Nothing else can reach the pair, so it is read before the call, though the loads follow a store.
; Memory that an unknown call may change, and memory that may not be there, are still read in the callee.
; A function that is handed a pointer that it used to load now writes through an argument.
; has: @show(i32*, i32
; in @show lacks: load
; in @late has: load
; in @guarded has: load
; in @clear lacks: load
; lacks: argmem: read,
; beyond-lto: @show(ptr
declare void @use(i32)

define internal void @show(ptr %pair, ptr %flag) noinline {
  store i32 0, ptr %flag
  %second = getelementptr inbounds { i32, i32 }, ptr %pair, i64 0, i32 1
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  call void @use(i32 %sum)
  ret void
}

define internal void @relay(ptr %pair, ptr %flag) noinline {
  call void @show(ptr %pair, ptr %flag)
  call void @use(i32 1)
  ret void
}

define internal void @late(ptr dereferenceable(4) %p) minsize {
  call void @use(i32 0)
  %v = load i32, ptr %p
  call void @use(i32 %v)
  ret void
}

define internal i32 @guarded(ptr %p, i1 %c) minsize {
  br i1 %c, label %read, label %skip
read:
  %v = load i32, ptr %p
  ret i32 %v
skip:
  ret i32 0
}

define internal void @clear(ptr %p) minsize memory(write, argmem: read, inaccessiblemem: none) {
  %q = load ptr, ptr %p
  store i32 0, ptr %q
  ret void
}

define i32 @main(i32 %x, i32 %y, ptr %p, ptr %q, ptr %r, i1 %c) {
  %pair = alloca { i32, i32 }
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  store i32 %x, ptr %pair
  store i32 %y, ptr %second
  call void @relay(ptr %pair, ptr %p)
  call void @late(ptr %p)
  call void @clear(ptr %r)
  %v = call i32 @guarded(ptr %q, i1 %c)
  ret i32 %v
}
