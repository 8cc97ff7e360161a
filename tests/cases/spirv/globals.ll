; Linkage, initializers that hold addresses, and the variables that cannot stay where they are.
; has: OpDecorate %table LinkageAttributes "table" Export
; has: OpDecorate %outside LinkageAttributes "outside" Import
; has: SpecConstantComposite
; has: InBoundsPtrAccessChain %numbers
; has: %counter = OpVariable (Pointer CrossWorkgroup (Int 32 0)) CrossWorkgroup
; has: Function (ConstantComposite (Array (Int 16 0)
; has: OpEntryPoint Kernel %__spirv_initializer "__spirv_initializer"
; has: "k" %__spirv_BuiltInGlobalInvocationId
; has: BuiltIn GlobalInvocationId
; has: OpDecorate %other LinkageAttributes "other" Export
; has: OpExecutionMode %__spirv_initializer Initializer
; lacks: LinkageAttributes "numbers"
; lacks: "never"
target triple = "spir64"

%tailed = type { i8, [0 x i64] }

@table = addrspace(1) global [2 x ptr addrspace(1)] [ptr addrspace(1) getelementptr inbounds ([2 x i32], ptr addrspace(1) @numbers, i64 0, i64 1), ptr addrspace(1) @outside]
@numbers = internal addrspace(1) global [2 x i32] [i32 1, i32 2]
@outside = external addrspace(1) global %tailed
@counter = internal global i32 0
@private = private constant [2 x i16] [i16 3, i16 4]
@__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
@other = alias void (), ptr @start
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]

define void @start() {
  store i32 1, ptr @counter
  ret void
}

define spir_kernel void @k(i64 %i) {
  %generic = addrspacecast ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId to ptr addrspace(4)
  %lane = getelementptr i64, ptr addrspace(4) %generic, i64 %i
  %id = load i64, ptr addrspace(4) %lane
  %tail = getelementptr %tailed, ptr addrspace(1) @outside, i64 0, i32 1, i64 %id
  store i64 0, ptr addrspace(1) %tail
  call void @use(ptr @private)
  call void @peek(ptr addrspace(4) %generic, ptr addrspace(4) addrspacecast (ptr @counter to ptr addrspace(4)))
  ret void
}

define internal void @peek(ptr addrspace(4) %builtin, ptr addrspace(4) %moved) {
  %id = load i32, ptr addrspace(4) %builtin
  store i32 %id, ptr addrspace(4) %moved
  ret void
}

declare void @use(ptr)
declare void @never()
