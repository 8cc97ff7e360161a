; Two cases of the switch lead to the one phi. The other way in still counts when the phi is tested.
; must-not: @f fn nounwind
declare void @throws()

define void @f(i32 %x, i32 %y) {
entry:
  switch i32 %x, label %other [ i32 1, label %join  i32 2, label %join ]
other:
  br label %join
join:
  %p = phi i32 [ 0, %entry ], [ 0, %entry ], [ %y, %other ]
  %c = icmp ne i32 %p, 0
  br i1 %c, label %nonzero, label %done
nonzero:
  call void @throws()
  br label %done
done:
  ret void
}
