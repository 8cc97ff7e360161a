; A function that never returns cannot jump to the body that it shares with a twin.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
@slot0 = internal global ptr @record0, align 8
@record1 = internal global %Record { ptr @record2, i32 1, i32 7, ptr @callback1, double 1.5 }, align 8
declare ptr @unknown2(ptr writeonly, i32) nounwind willreturn nofree nocallback memory(argmem: read)
@record0 = internal global %Record { ptr @record0, i32 0, i32 7, ptr @callback2, double 1.5 }, align 8
@record2 = internal constant %Record { ptr @record2, i32 0, i32 7, ptr @callback1, double 1.5 }, align 8
define ptr @callback0(ptr %a0, i32 %a1) {
entry:
  %v1 = call ptr @calloc(i64 4, i64 8)
  store i32 %a1, ptr %v1, align 4
  %v3 = load i32, ptr %v1, align 4
  call void @free(ptr %v1)
  %v4 = add i32 %v3, -1
  %v5 = icmp ult i32 %v4, 4
  br i1 %v5, label %then6, label %else7
then6:
  %v9 = call ptr @callback0(ptr %a0, i32 %v4)
  br label %join8
else7:
  br label %join8
join8:
  %v10 = phi ptr [ %v9, %then6 ], [ %a0, %else7 ]
  %v11 = call ptr @unknown2(ptr @record1, i32 %v3)
  call void @llvm.trap()
  unreachable
}
define internal ptr @callback1(ptr %a0, i32 %a1) noinline optnone {
  br i1 0, label %then10, label %else11
then10:
  store ptr %a0, ptr @slot0, align 8
  br label %join12
else11:
  br label %join12
join12:
  %v15 = phi ptr [ %a0, %then10 ], [ @record1, %else11 ]
  %v17 = load ptr, ptr @record0, align 8
  ret ptr @record0
}
declare ptr @callback2(ptr %a0, i32 %a1)
