; Casts, phis, selects, arithmetic and variadic arguments. Control dependence is no flow.
; carries: @cast must=tag_a may=tag_a
; carries: @looped must=tag_a may=tag_a
; carries: @offset must= may=tag_a
; carries: @sum must= may=tag_a,tag_b
; carries: @two_sites must=tag_b may=tag_b
; carries: @in_order must=tag_b,tag_a may=tag_a,tag_b
; carries: @chosen_by must= may=
; carries: @behind_casts must=tag_b may=tag_b
; carries: @from_list must= may=tag_a
define internal void @variadic(i32 %count, ...) {
  %list = alloca [24 x i8]
  call void @llvm.va_start.p0(ptr %list)
  %x = va_arg ptr %list, i32
  call void @from_list(i32 %x)
  ret void
}

define internal void @from_list(i32 %x) {
  ret void
}

define i32 @main(i32 %argc, ptr %argv) {
entry:
  %p = call ptr @llvm.ptr.annotation.p0.p0(ptr %argv, ptr @a, ptr null, i32 1, ptr null)
  %address = ptrtoint ptr %p to i64
  %back = inttoptr i64 %address to ptr
  call void @cast(ptr %back)
  br label %loop
loop:
  %same = phi ptr [ %p, %entry ], [ %same, %loop ]
  %moved = phi ptr [ %p, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %moved, i64 1
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %done
done:
  call void @looped(ptr %same)
  call void @offset(ptr %moved)
  %x = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @a, ptr null, i32 1)
  %y = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @b, ptr null, i32 1)
  %total = add i32 %x, %y
  call void @sum(i32 %total)
  %z = call i32 @llvm.annotation.i32.p0(i32 7, ptr @b, ptr null, i32 2)
  %either = select i1 %more, i32 %y, i32 %z
  call void @two_sites(i32 %either)
  %both = call i32 @llvm.annotation.i32.p0(i32 %y, ptr @a, ptr null, i32 1)
  call void @in_order(i32 %both)
  %plain = select i1 %more, i32 1, i32 2
  call void @chosen_by(i32 %plain)
  %text = getelementptr [6 x i8], ptr @b, i32 0, i32 0
  %far = addrspacecast ptr %text to ptr addrspace(1)
  %found = call i32 @llvm.annotation.i32.p1(i32 1, ptr addrspace(1) %far, ptr addrspace(1) null, i32 1)
  call void @behind_casts(i32 %found)
  call void (i32, ...) @variadic(i32 1, i32 %x)
  ret i32 0
}

define internal void @cast(ptr %x) {
  ret void
}
define internal void @looped(ptr %x) {
  ret void
}
define internal void @offset(ptr %x) {
  ret void
}
define internal void @sum(i32 %x) {
  ret void
}
define internal void @two_sites(i32 %x) {
  ret void
}
define internal void @in_order(i32 %x) {
  ret void
}
define internal void @chosen_by(i32 %x) {
  ret void
}
define internal void @behind_casts(i32 %x) {
  ret void
}

@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"
@b = private constant [6 x i8] c"tag_b\00", section "llvm.metadata"
