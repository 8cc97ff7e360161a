; Calls whose results are dropped count as chained, for later uses of that field only.
; carries: @before must= may=
; carries: @after must=tag_a,tag_b may=tag_a,tag_b
; carries: @spelled_again must=tag_a,tag_b may=tag_a,tag_b
; carries: @sibling must= may=
; carries: @on_one_path must= may=tag_a
; carries: @sibling_of_first must= may=
%pair = type { i32, i32 }

define i32 @main(i32 %argc) {
entry:
  %s = alloca %pair
  %t = alloca %pair
  %u = alloca i32
  %f = getelementptr %pair, ptr %s, i32 0, i32 1
  call void @before(ptr %f)
  %one = call ptr @llvm.ptr.annotation.p0.p0(ptr %f, ptr @a, ptr null, i32 1, ptr null)
  %two = call ptr @llvm.ptr.annotation.p0.p0(ptr %f, ptr @b, ptr null, i32 1, ptr null)
  call void @after(ptr %f)
  %again = getelementptr %pair, ptr %s, i32 0, i32 1
  call void @spelled_again(ptr %again)
  %other = getelementptr %pair, ptr %s, i32 0, i32 0
  call void @sibling(ptr %other)
  %first = call ptr @llvm.ptr.annotation.p0.p0(ptr %t, ptr @a, ptr null, i32 1, ptr null)
  %next = getelementptr i8, ptr %t, i64 4
  call void @sibling_of_first(ptr %next)
  %alone = icmp eq i32 %argc, 1
  br i1 %alone, label %mark, label %join
mark:
  %three = call ptr @llvm.ptr.annotation.p0.p0(ptr %u, ptr @a, ptr null, i32 1, ptr null)
  br label %join
join:
  %merged = phi ptr [ %u, %entry ], [ %u, %mark ]
  call void @on_one_path(ptr %merged)
  ret i32 0
}

define internal void @before(ptr %x) {
  ret void
}
define internal void @after(ptr %x) {
  ret void
}
define internal void @spelled_again(ptr %x) {
  ret void
}
define internal void @sibling(ptr %x) {
  ret void
}
define internal void @on_one_path(ptr %x) {
  ret void
}
define internal void @sibling_of_first(ptr %x) {
  ret void
}

@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"
@b = private constant [6 x i8] c"tag_b\00", section "llvm.metadata"
