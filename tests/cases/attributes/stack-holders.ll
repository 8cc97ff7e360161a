; must: @decodes arg0 readonly captures(none)
; must: @through_decoder arg0 readonly captures(none)
; must-not: @starts arg1 captures(none)
; must: @overwrites arg0 captures(none)
; must-not: @overwrites arg0 readonly
; must-not: @publishes arg0 captures(address)
; must-not: @lends arg0 captures(address)
; must-not: @copies_out arg0 captures(address)
; must-not: @as_number arg0 captures(none)
; must-not: @by_index arg0 captures(address)
; must-not: @gets_back arg0 captures(none)
; must-not: @gets_holder_back arg0 captures(address)
; must-not: @hands_on arg0 captures(address)
; must-not: @two_views arg0 captures(address)
; must-not: @tests_moved arg0 captures(address_is_null)
; must-not: @in_callers_memory arg0 captures(address)
; why: A copy in a stack slot ends with the call. The pointer is used as the loads of that copy are, if all are in sight.
@kept = global ptr null
declare void @inspect(ptr readonly captures(none))

define void @starts(ptr %state, ptr %table) {
  store i64 0, ptr %state
  %field = getelementptr inbounds i8, ptr %state, i64 8
  store ptr %table, ptr %field
  ret void
}
define i8 @steps(ptr %state) {
  %index = load i64, ptr %state
  %field = getelementptr inbounds i8, ptr %state, i64 8
  %table = load ptr, ptr %field
  %entry = getelementptr inbounds i8, ptr %table, i64 %index
  %byte = load i8, ptr %entry
  ret i8 %byte
}
define void @decodes(ptr %table, ptr %outputs) {
  %state = alloca [2 x i64]
  call void @llvm.lifetime.start.p0(ptr %state)
  call void @starts(ptr %state, ptr %table)
  %byte = call i8 @steps(ptr %state)
  %output = load ptr, ptr %outputs
  store i8 %byte, ptr %output
  ret void
}
define void @through_decoder(ptr %table, ptr %outputs) {
  call void @decodes(ptr %table, ptr %outputs)
  ret void
}

define void @clears(ptr %field) {
  %table = load ptr, ptr %field
  store i8 0, ptr %table
  ret void
}
define void @overwrites(ptr %table) {
  %state = alloca [2 x i64]
  call void @starts(ptr %state, ptr %table)
  %field = getelementptr inbounds i8, ptr %state, i64 8
  call void @clears(ptr %field)
  ret void
}

define void @moves(ptr %from, ptr %to) {
  %table = load ptr, ptr %from
  store ptr %table, ptr %to
  ret void
}
define void @publishes(ptr %table) {
  %slot = alloca ptr
  store ptr %table, ptr %slot
  call void @moves(ptr %slot, ptr @kept)
  ret void
}
define void @hands_on(ptr %table) {
  %slot = alloca ptr
  %other = alloca ptr
  store ptr %table, ptr %slot
  call void @moves(ptr %slot, ptr %other)
  call void @moves(ptr %other, ptr @kept)
  ret void
}
define void @lends(ptr %table) {
  %slot = alloca ptr
  store ptr %table, ptr %slot
  call void @inspect(ptr %slot)
  ret void
}
define void @copies_out(ptr %table) {
  %state = alloca [2 x i64]
  call void @starts(ptr %state, ptr %table)
  %field = getelementptr inbounds i8, ptr %state, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr @kept, ptr %field, i64 8, i1 false)
  ret void
}
define i32 @as_number(ptr %table) {
  %state = alloca [2 x i64]
  call void @starts(ptr %state, ptr %table)
  %half = getelementptr inbounds i8, ptr %state, i64 12
  %bits = load i32, ptr %half
  ret i32 %bits
}
define void @by_index(ptr %table, i64 %index) {
  %state = alloca [2 x i64]
  call void @starts(ptr %state, ptr %table)
  %field = getelementptr inbounds ptr, ptr %state, i64 %index
  call void @moves(ptr %field, ptr @kept)
  ret void
}

define ptr @loads(ptr %slot) {
  %table = load ptr, ptr %slot
  ret ptr %table
}
define ptr @gets_back(ptr %table) {
  %slot = alloca ptr
  store ptr %table, ptr %slot
  %copy = call ptr @loads(ptr %slot)
  ret ptr %copy
}
define ptr @second(ptr %state) {
  %field = getelementptr inbounds i8, ptr %state, i64 8
  ret ptr %field
}
define void @gets_holder_back(ptr %table) {
  %state = alloca [2 x i64]
  call void @starts(ptr %state, ptr %table)
  %field = call ptr @second(ptr %state)
  call void @moves(ptr %field, ptr @kept)
  ret void
}

define void @stores_then_moves(ptr %to, ptr %table, ptr %from) {
  store ptr %table, ptr %to
  call void @moves(ptr %from, ptr @kept)
  ret void
}
define void @two_views(ptr %table) {
  %slot = alloca ptr
  call void @stores_then_moves(ptr %slot, ptr %table, ptr %slot)
  ret void
}

define i1 @is_empty(ptr %slot) {
  %table = load ptr, ptr %slot
  %none = icmp eq ptr %table, null
  ret i1 %none
}
define i1 @tests_moved(ptr %table, i64 %by) {
  %slot = alloca ptr
  %moved = getelementptr i8, ptr %table, i64 %by
  store ptr %moved, ptr %slot
  %none = call i1 @is_empty(ptr %slot)
  ret i1 %none
}

define void @in_callers_memory(ptr %table, ptr %out) {
  %slot = alloca ptr
  store ptr %table, ptr %slot
  call void @moves(ptr %slot, ptr %out)
  ret void
}
