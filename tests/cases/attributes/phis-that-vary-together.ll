; must: @search ret noundef
; must: @search ret range(i32 0, 2)
; must-not: @leaky ret noundef
; must: @two_ways_on ret noundef
; must-not: @one_way_left ret noundef
; must: @unrolled fn willreturn
; must: @barrier fn norecurse
; must-not: @barrier fn nosync
; must-not: @system fn norecurse
; why: A test of one phi tells which edges were taken, and so rules out the undef of another; plain assembly calls nothing.
target triple = "x86_64-unknown-linux-gnu"
define i32 @search(i1 noundef %found) {
entry:
  br i1 %found, label %hit, label %leave
hit:
  br label %leave
leave:
  %result = phi i32 [ 1, %hit ], [ undef, %entry ]
  %where = phi i32 [ 1, %hit ], [ 0, %entry ]
  switch i32 %where, label %out [ i32 0, label %missing ]
missing:
  br label %out
out:
  %r = phi i32 [ %result, %leave ], [ 0, %missing ]
  ret i32 %r
}
define i32 @leaky(i1 noundef %found) {
entry:
  br i1 %found, label %hit, label %leave
hit:
  br label %leave
leave:
  %result = phi i32 [ 1, %hit ], [ undef, %entry ]
  %where = phi i32 [ 1, %hit ], [ 0, %entry ]
  switch i32 %where, label %out [ i32 1, label %missing ]
missing:
  br label %out
out:
  %r = phi i32 [ %result, %leave ], [ 0, %missing ]
  ret i32 %r
}
define i32 @two_ways_on(i1 noundef %found, i1 noundef %last) {
entry:
  %next = select i1 %last, i32 2, i32 0
  br i1 %found, label %hit, label %leave
hit:
  br label %leave
leave:
  %result = phi i32 [ 1, %hit ], [ undef, %entry ]
  %where = phi i32 [ 1, %hit ], [ %next, %entry ]
  switch i32 %where, label %out [ i32 0, label %missing i32 2, label %missing ]
missing:
  ret i32 0
out:
  ret i32 %result
}
define i32 @one_way_left(i1 noundef %found, i1 noundef %last) {
entry:
  %next = select i1 %last, i32 2, i32 0
  br i1 %found, label %hit, label %leave
hit:
  br label %leave
leave:
  %result = phi i32 [ 1, %hit ], [ undef, %entry ]
  %where = phi i32 [ 1, %hit ], [ %next, %entry ]
  switch i32 %where, label %out [ i32 0, label %missing i32 3, label %missing ]
missing:
  ret i32 0
out:
  ret i32 %result
}
define void @unrolled(i32 %n) {
entry:
  %pairs = and i32 %n, -2
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %done = icmp eq i32 %next, %pairs
  br i1 %done, label %out, label %loop
out:
  ret void
}
define void @barrier() {
  call void asm sideeffect "lock; addl $$0,0(%rsp)", "~{memory}"()
  ret void
}
define void @system() {
  call void asm sideeffect "call system", "~{memory}"()
  ret void
}
