; Each pair has the same code, but needs its own frame, its own section or its own checks. So does a recursion.
; in @plain.a has: @outlined
; in @jumps.a lacks: @outlined
; in @placed.a lacks: @outlined
; in @checked.a lacks: @outlined
; in @ping has: call void @ping(i32 %x, i32 7)
; in @ping has: call void @ping(i32 %x, i32 0)
declare i32 @setjmp(ptr) returns_twice
@buffer = global [200 x i8] zeroinitializer

define void @plain.a(i32 %x) minsize nounwind  {
  call void @plain(i32 %x, i32 0)
  call void @plain(i32 %x, i32 1)
  call void @plain(i32 %x, i32 2)
  call void @plain(i32 %x, i32 3)
  call void @plain(i32 %x, i32 4)
  call void @plain(i32 %x, i32 5)
  call void @plain(i32 %x, i32 6)
  call void @plain(i32 %x, i32 7)
  ret void
}
define void @plain.b(i32 %x, i8 %other) minsize nounwind  {
  call void @plain(i32 %x, i32 0)
  call void @plain(i32 %x, i32 1)
  call void @plain(i32 %x, i32 2)
  call void @plain(i32 %x, i32 3)
  call void @plain(i32 %x, i32 4)
  call void @plain(i32 %x, i32 5)
  call void @plain(i32 %x, i32 6)
  call void @plain(i32 %x, i32 7)
  ret void
}
declare void @plain(i32, i32) nounwind
define void @jumps.a(i32 %x) minsize nounwind  {
  call i32 @setjmp(ptr @buffer)
  call void @jumps(i32 %x, i32 0)
  call void @jumps(i32 %x, i32 1)
  call void @jumps(i32 %x, i32 2)
  call void @jumps(i32 %x, i32 3)
  call void @jumps(i32 %x, i32 4)
  call void @jumps(i32 %x, i32 5)
  call void @jumps(i32 %x, i32 6)
  call void @jumps(i32 %x, i32 7)
  ret void
}
define void @jumps.b(i32 %x, i8 %other) minsize nounwind  {
  call i32 @setjmp(ptr @buffer)
  call void @jumps(i32 %x, i32 0)
  call void @jumps(i32 %x, i32 1)
  call void @jumps(i32 %x, i32 2)
  call void @jumps(i32 %x, i32 3)
  call void @jumps(i32 %x, i32 4)
  call void @jumps(i32 %x, i32 5)
  call void @jumps(i32 %x, i32 6)
  call void @jumps(i32 %x, i32 7)
  ret void
}
declare void @jumps(i32, i32) nounwind
define void @placed.a(i32 %x) minsize nounwind section ".init.text" {
  call void @placed(i32 %x, i32 0)
  call void @placed(i32 %x, i32 1)
  call void @placed(i32 %x, i32 2)
  call void @placed(i32 %x, i32 3)
  call void @placed(i32 %x, i32 4)
  call void @placed(i32 %x, i32 5)
  call void @placed(i32 %x, i32 6)
  call void @placed(i32 %x, i32 7)
  ret void
}
define void @placed.b(i32 %x, i8 %other) minsize nounwind section ".init.text" {
  call void @placed(i32 %x, i32 0)
  call void @placed(i32 %x, i32 1)
  call void @placed(i32 %x, i32 2)
  call void @placed(i32 %x, i32 3)
  call void @placed(i32 %x, i32 4)
  call void @placed(i32 %x, i32 5)
  call void @placed(i32 %x, i32 6)
  call void @placed(i32 %x, i32 7)
  ret void
}
declare void @placed(i32, i32) nounwind
define void @checked.a(i32 %x) minsize nounwind sanitize_address {
  call void @checked(i32 %x, i32 0)
  call void @checked(i32 %x, i32 1)
  call void @checked(i32 %x, i32 2)
  call void @checked(i32 %x, i32 3)
  call void @checked(i32 %x, i32 4)
  call void @checked(i32 %x, i32 5)
  call void @checked(i32 %x, i32 6)
  call void @checked(i32 %x, i32 7)
  ret void
}
define void @checked.b(i32 %x, i8 %other) minsize nounwind sanitize_address {
  call void @checked(i32 %x, i32 0)
  call void @checked(i32 %x, i32 1)
  call void @checked(i32 %x, i32 2)
  call void @checked(i32 %x, i32 3)
  call void @checked(i32 %x, i32 4)
  call void @checked(i32 %x, i32 5)
  call void @checked(i32 %x, i32 6)
  call void @checked(i32 %x, i32 7)
  ret void
}
declare void @checked(i32, i32) nounwind
define void @ping(i32 %x, i32 %y) minsize nounwind {
  %stop = load volatile i1, ptr @buffer
  br i1 %stop, label %end, label %more
more:
  call void @ping(i32 %x, i32 0)
  call void @ping(i32 %x, i32 1)
  call void @ping(i32 %x, i32 2)
  call void @ping(i32 %x, i32 3)
  call void @ping(i32 %x, i32 4)
  call void @ping(i32 %x, i32 5)
  call void @ping(i32 %x, i32 6)
  call void @ping(i32 %x, i32 7)
  call void @ping(i32 %x, i32 0)
  call void @ping(i32 %x, i32 1)
  call void @ping(i32 %x, i32 2)
  call void @ping(i32 %x, i32 3)
  call void @ping(i32 %x, i32 4)
  call void @ping(i32 %x, i32 5)
  call void @ping(i32 %x, i32 6)
  call void @ping(i32 %x, i32 7)
  br label %end
end:
  ret void
}
