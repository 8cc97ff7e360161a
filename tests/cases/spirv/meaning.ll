; What SPIR-V has no instruction for keeps its meaning.
; flag: --spirv-ext=+SPV_INTEL_variable_length_array,+SPV_INTEL_function_pointers
; has: %kept = OpVariableLengthArrayINTEL
; has: %scratch = OpVariable
; has: OpStore (ConstantNull (Pointer CrossWorkgroup (Int 32 0))) (Constant (Int 32 0) 0) Volatile
; has: %maybe = OpLoad
; lacks: %surely = OpLoad
; has: %fenced = OpLoad
; has: OpExecutionMode %apart ContractionOff
; lacks: OpExecutionMode %together ContractionOff
; has: OpDecorate %elsewhere LinkageAttributes "elsewhere" Import
; has: (ConstantFunctionPointerINTEL (Pointer Function (Function (Void))) %target)
; lacks: (Function (Void))) %other)
; has: %table = OpVariable (Pointer CrossWorkgroup
target triple = "spir64"

@elsewhere = available_externally addrspace(1) global i32 1
@address = addrspace(1) global ptr @other
@other = alias void (), ptr @target
@table = internal constant [2 x i32] [i32 1, i32 2]

define void @target() {
  call void @llvm.trap()
  unreachable
}

define i32 @slots(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %before = phi ptr [null, %entry], [%kept, %loop]
  %kept = alloca i32
  %scratch = alloca i32
  store i32 %i, ptr %scratch
  %read = load i32, ptr %scratch
  store i32 %read, ptr %kept
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %old = load i32, ptr %before
  ret i32 %old
}

define i32 @frozen(i32 noundef %x) {
  %wraps = add i32 %x, 1
  %surely = freeze i32 %wraps
  %overflows = add nsw i32 %surely, 1
  %maybe = freeze i32 %overflows
  ret i32 %maybe
}

; A copy of the table on the stack would be gone when the caller reads it.
define void @lend(ptr %to) {
  call void @keep(ptr %to, ptr addrspace(4) addrspacecast (ptr @table to ptr addrspace(4)))
  ret void
}

declare void @keep(ptr, ptr addrspace(4))

; The product reaches the sum through memory.
define spir_kernel void @apart(ptr addrspace(1) %out, float %a) {
  %product = fmul float %a, %a
  store float %product, ptr addrspace(1) %out
  %again = load float, ptr addrspace(1) %out
  %sum = fadd contract float %again, %a
  store float %sum, ptr addrspace(1) %out
  ret void
}

define spir_kernel void @together(ptr addrspace(1) %out, float %a) {
  %product = fmul fast float %a, %a
  %fenced = call float @llvm.arithmetic.fence(float %product)
  %sum = fadd fast float %fenced, %a
  store float %sum, ptr addrspace(1) %out
  ret void
}
