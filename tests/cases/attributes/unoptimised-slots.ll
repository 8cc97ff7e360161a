; must: @pick ret range(i32 1, 3)
; must: @pick arg0 captures(address_is_null)
; must: @pick arg0 readonly
; must: @pick fn memory(argmem: read)
; must-not: @stale ret range(i32 7, 8)
; must-not: @shared ret range(i32 7, 8)
; why: A private stack slot is followed like a value, unless its lifetime starts again or its address is let out.
declare void @change(ptr)
declare void @llvm.lifetime.start.p0(ptr)
define i32 @pick(ptr %p) noinline optnone {
entry:
  %p.addr = alloca ptr
  %result = alloca i32
  store ptr %p, ptr %p.addr
  store i32 1, ptr %result
  %a = load ptr, ptr %p.addr
  %some = icmp ne ptr %a, null
  br i1 %some, label %read, label %out
read:
  %b = load ptr, ptr %p.addr
  %ignored = load i8, ptr %b
  store i32 2, ptr %result
  br label %out
out:
  %r = load i32, ptr %result
  ret i32 %r
}
define i32 @stale() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 7, ptr %slot
  call void @llvm.lifetime.start.p0(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}
define i32 @shared() {
  %slot = alloca i32
  store i32 7, ptr %slot
  call void @change(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}
