; A slot stays with its function, and lives around the call. One that is alive already must not be started early.
; in @a has: call void @llvm.lifetime.start
; in @a has: call void @llvm.lifetime.end
; in @a has: call void @outlined(ptr
; in @again has: call void @outlined(ptr
; in @again lacks: @llvm.lifetime
; in @outlined lacks: @llvm.lifetime
declare void @use(i32, i32) nounwind
declare void @fill(ptr) nounwind

define void @a() minsize nounwind {
  %slot = alloca i64
  call void @a.only()
  call void @use(i32 1, i32 2)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @fill(ptr %slot)
  call void @use(i32 3, i32 0)
  call void @use(i32 3, i32 1)
  call void @use(i32 3, i32 2)
  call void @use(i32 3, i32 3)
  call void @use(i32 3, i32 4)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @use(i32 5, i32 6)
  ret void
}
declare void @a.only() nounwind
define void @b(i8 %other) minsize nounwind {
  %slot = alloca i64
  call void @b.only()
  call void @use(i32 1, i32 2)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @fill(ptr %slot)
  call void @use(i32 3, i32 0)
  call void @use(i32 3, i32 1)
  call void @use(i32 3, i32 2)
  call void @use(i32 3, i32 3)
  call void @use(i32 3, i32 4)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @use(i32 5, i32 6)
  ret void
}
declare void @b.only() nounwind
define void @again() minsize nounwind {
  %slot = alloca i64
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @fill(ptr %slot)
  call void @again.only()
  call void @use(i32 1, i32 2)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @fill(ptr %slot)
  call void @use(i32 3, i32 0)
  call void @use(i32 3, i32 1)
  call void @use(i32 3, i32 2)
  call void @use(i32 3, i32 3)
  call void @use(i32 3, i32 4)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @use(i32 5, i32 6)
  ret void
}
declare void @again.only() nounwind
