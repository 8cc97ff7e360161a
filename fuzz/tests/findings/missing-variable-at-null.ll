; A weak variable that is missing puts nothing into the memory at address zero.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@int_missing = extern_weak global i32, align 4
@shown = global i32 0, align 4
define ptr @callback0(ptr %a0, i32 %a1) null_pointer_is_valid {
  %v7 = load i32, ptr %a0, align 4
  store i32 %v7, ptr @shown, align 4
  ret ptr %a0
}
