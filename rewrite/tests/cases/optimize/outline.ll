; The same branch on a field, at three offsets, becomes one function that returns what the phi takes.
; in @a has: = call i32 @outlined(
; in @b has: getelementptr i8, ptr %p, i64 24
; in @c lacks: icmp
; in @outlined has: br i1
; beyond-lto: %n.full
declare void @use(i32, i32) nounwind

define i32 @a(ptr %p) minsize nounwind {
n.from:
  %n.at = getelementptr i8, ptr %p, i64 0
  %n.old = load i32, ptr %n.at
  %n.full = icmp ugt i32 %n.old, 1000
  br i1 %n.full, label %n.grow, label %n.done
n.grow:
  call void @use(i32 %n.old, i32 0)
  call void @use(i32 %n.old, i32 1)
  call void @use(i32 %n.old, i32 2)
  call void @use(i32 %n.old, i32 3)
  br label %n.done
n.done:
  %n = phi i32 [ 0, %n.grow ], [ %n.old, %n.from ]
  call void @a.only()
  ret i32 %n
}
declare void @a.only() nounwind
define i32 @b(ptr %p, i8 %other) minsize nounwind {
n.from:
  %n.at = getelementptr i8, ptr %p, i64 24
  %n.old = load i32, ptr %n.at
  %n.full = icmp ugt i32 %n.old, 1000
  br i1 %n.full, label %n.grow, label %n.done
n.grow:
  call void @use(i32 %n.old, i32 0)
  call void @use(i32 %n.old, i32 1)
  call void @use(i32 %n.old, i32 2)
  call void @use(i32 %n.old, i32 3)
  br label %n.done
n.done:
  %n = phi i32 [ 0, %n.grow ], [ %n.old, %n.from ]
  call void @b.only()
  ret i32 %n
}
declare void @b.only() nounwind
define i32 @c(ptr %p, i16 %other) minsize nounwind {
n.from:
  %n.at = getelementptr i8, ptr %p, i64 40
  %n.old = load i32, ptr %n.at
  %n.full = icmp ugt i32 %n.old, 1000
  br i1 %n.full, label %n.grow, label %n.done
n.grow:
  call void @use(i32 %n.old, i32 0)
  call void @use(i32 %n.old, i32 1)
  call void @use(i32 %n.old, i32 2)
  call void @use(i32 %n.old, i32 3)
  br label %n.done
n.done:
  %n = phi i32 [ 0, %n.grow ], [ %n.old, %n.from ]
  call void @c.only()
  ret i32 %n
}
declare void @c.only() nounwind
