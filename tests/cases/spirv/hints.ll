; Metadata and attributes that extensions can carry.
; flag: --spirv-ext=+all
; has: CacheControlLoadINTEL 0 CachedINTEL
; has: CacheControlStoreINTEL 1 WriteBackINTEL
; has: OpDecorate %quotient FPMaxErrorDecorationINTEL 1075838976
; has: OpDecorate %sine FPMaxErrorDecorationINTEL 1065353216
; has: %slow = OpFunction (Float 32) DontInline|OptNoneEXT
; has: Aligned|AliasScopeINTELMask 4
; has: %z Aligned|NoAliasINTELMask 4
; has: OpDecorateId %y NoAliasINTEL
; lacks: %each Aligned|NoAliasINTELMask
; has: SideEffectsINTEL
; has: %moved = OpAsmCallINTEL
; has: OpArithmeticFenceEXT
; has: prefetch
; back: !alias.scope
; back: !noalias
; back: !fpmath
; back: optnone
; back: i32 6442, i32 0, i32 1
; back: asm sideeffect "mov (M1, 16) $0(0,0)<1> $1(0,0)<1;1,0>", "=rw,rw"
target triple = "spir64"

define spir_func float @slow(float %a) noinline optnone {
  %quotient = fdiv float 1.0, %a, !fpmath !3
  %sine = call float @llvm.fpbuiltin.sin.f32(float %quotient) "fpbuiltin-max-error"="1.0"
  %fenced = call float @llvm.arithmetic.fence(float %sine)
  ret float %fenced
}

declare float @llvm.fpbuiltin.sin.f32(float)

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
entry:
  call void @llvm.prefetch(ptr addrspace(1) %in, i32 0, i32 3, i32 1)
  %x = load float, ptr addrspace(1) %in, !alias.scope !2, !spirv.DecorationCacheControlINTEL !{!4}
  %y = call spir_func float @slow(float %x), !noalias !2
  %z = fneg float %y
  store float %z, ptr addrspace(1) %out, !noalias !2, !spirv.DecorationCacheControlINTEL !{!5}
  %moved = call i32 asm sideeffect "mov (M1, 16) $0(0,0)<1> $1(0,0)<1;1,0>", "=rw,rw"(i32 %n)
  br label %loop
loop:
  ; This scope holds only within one turn.
  call void @llvm.experimental.noalias.scope.decl(metadata !7)
  %each = load i32, ptr addrspace(1) %in, !alias.scope !7
  store i32 %each, ptr addrspace(1) %out, !noalias !7
  %more = icmp ult i32 %each, %moved
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
!3 = !{float 2.5}
!4 = !{i32 6442, i32 0, i32 1, i32 0}
!5 = !{i32 6443, i32 1, i32 2, i32 1}
!6 = distinct !{!6, !0}
!7 = !{!6}
