; must: @keeps arg1 readonly
; must-not: @keeps arg1 captures(none)
; must-not: @writes_back arg1 readonly
; must-not: @has_it_written arg1 readonly
; must-not: @promises arg1 readonly
; must-not: @writes_by_number arg0 readonly
; must-not: @starts_a_device arg0 readonly
; must-not: @starts_a_device arg0 writeonly
; must-not: @reads_back arg1 writeonly
; why: A copy of a pointer that is let out can be used only through a pointer of unknown origin.
define i8 @keeps(ptr %state, ptr %table) {
  store ptr %table, ptr %state
  %byte = load i8, ptr %table
  ret i8 %byte
}
define void @clears(ptr %state) {
  %copy = load ptr, ptr %state
  store i8 0, ptr %copy
  ret void
}
define void @writes_back(ptr %state, ptr %table) {
  store ptr %table, ptr %state
  %copy = load ptr, ptr %state
  store i8 0, ptr %copy
  ret void
}
define void @has_it_written(ptr %state, ptr %table) {
  call i8 @keeps(ptr %state, ptr %table)
  call void @clears(ptr %state)
  ret void
}
define void @promises(ptr noalias %state, ptr %table) memory(argmem: readwrite) {
  store ptr %table, ptr %state
  %copy = load ptr, ptr %state
  store i8 0, ptr %copy
  ret void
}
define void @writes_by_number(ptr %p) {
  %number = ptrtoint ptr %p to i64
  %copy = inttoptr i64 %number to ptr
  store i8 0, ptr %copy
  ret void
}
define i8 @reads_back(ptr %state, ptr %table) {
  store ptr %table, ptr %state
  %copy = load ptr, ptr %state
  %byte = load i8, ptr %copy
  ret i8 %byte
}
define void @starts_a_device(ptr %buffer, ptr %register) {
  %address = ptrtoint ptr %buffer to i64
  store volatile i64 %address, ptr %register
  %status = load volatile i64, ptr %register
  ret void
}
