source_filename = "instructions"

%pair = type { i32, [2 x float] }

declare i32 @personality(...)

declare i32 @variadic(i32, ...)

declare void @plain()

define i32 @arithmetic(i32 %a, i32 %0, float %f, <2 x i32> %v, <2 x ptr> %"p v", ptr %p) {
  %2 = add nuw nsw i32 %a, %0
  %3 = sub nsw i32 %2, 1
  %4 = mul nuw i32 %3, -1
  %5 = udiv exact i32 %4, 2
  %6 = sdiv i32 %5, 3
  %7 = urem i32 %6, 4
  %8 = srem i32 %7, 5
  %9 = shl nuw i32 %8, 6
  %10 = lshr exact i32 %9, 7
  %11 = ashr i32 %10, 8
  %12 = and i32 %11, 9
  %13 = or disjoint i32 %12, 16777216
  %x.or = xor <2 x i32> %v, splat (i32 -1)
  %fneg = fneg fast float %f
  %fadd = fadd reassoc nnan ninf float %f, 1.000000e+00
  %fsub = fsub nsz arcp float %f, %f
  %fmul = fmul contract afn float %f, %f
  %fdiv = fdiv float %f, %f, !fpmath !0
  %frem = frem float %f, %f
  %icmp = icmp samesign ult <2 x i32> %v, zeroinitializer
  %null = icmp eq ptr %p, null
  %fcmp = fcmp nnan true float %f, %f
  %select = select nsz i1 %fcmp, float %f, float undef
  %lanes = select <2 x i1> %icmp, <2 x i32> %v, <2 x i32> poison
  %freeze = freeze i32 %a
  %trunc = trunc nuw nsw i32 %a to i8
  %zext = zext nneg i32 %a to i64
  %sext = sext <2 x i32> %v to <2 x i64>
  %fptrunc = fptrunc fast float %f to half
  %fpext = fpext ninf float %f to fp128
  %fptoui = fptoui float %f to i1
  %fptosi = fptosi float %f to i16
  %uitofp = uitofp nneg i32 %a to double
  %sitofp = sitofp i32 %a to bfloat
  %ptrtoint = ptrtoint ptr %p to i8
  %ptrtoaddr = ptrtoaddr ptr %p to i64
  %inttoptr = inttoptr i32 %a to ptr, !dereferenceable !1
  %bitcast = bitcast <2 x i32> %v to double
  %space = addrspacecast ptr %p to ptr addrspace(4)
  %gep = getelementptr inbounds nuw %pair, ptr %p, i64 1, i32 1, i32 %a
  %geps = getelementptr nusw i8, ptr %p, <2 x i32> %v
  %fields = getelementptr %pair, <2 x ptr> %"p v", i32 0, <2 x i32> splat (i32 1)
  %same = getelementptr i8, ptr %p, !second !0, !first !1
  %extract = extractelement <2 x i32> %v, i8 1
  %insert = insertelement <2 x i32> %v, i32 %a, i64 0
  %shuffle = shufflevector <2 x i32> %v, <2 x i32> poison, <3 x i32> <i32 0, i32 poison, i32 3>
  %scalable = shufflevector <vscale x 2 x i8> splat (i8 1), <vscale x 2 x i8> poison, <vscale x 4 x i32> zeroinitializer
  %pair = insertvalue %pair undef, float %f, 1, 0
  %half = extractvalue %pair %pair, 1, !first !0
  %next = va_arg ptr %p, i32
  ret i32 %13
}

define void @memory(ptr %p, i32 %n) {
  %a = alloca i32, align 4
  %b = alloca %pair, i32 %n, align 16
  %c = alloca i8, i64 1, align 1, addrspace(5)
  %d = alloca inalloca i32, align 4
  %e = alloca swifterror ptr, align 8
  %f = load volatile i32, ptr %p, align 1, !range !2, !noundef !3
  %g = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4
  store i32 %f, ptr %p, align 4
  store atomic i32 %g, ptr %p syncscope("singlethread") unordered, align 4
  fence syncscope("workgroup") acq_rel
  fence seq_cst
  %h = cmpxchg weak volatile ptr %p, i32 0, i32 1 syncscope("agent") release monotonic, align 8
  %i = atomicrmw volatile xchg ptr %p, i32 1 seq_cst, align 4
  %j = atomicrmw fminimum ptr %p, float 1.000000e+00 monotonic, align 4
  %k = atomicrmw usub_sat ptr %p, i8 1 monotonic, align 1
  ret void
}

define i32 @control(i32 %x, ...) {
entry:
  switch i32 %x, label %"1st" [
    i32 0, label %0
    i32 -1, label %loop
  ]

"1st":
  switch i1 true, label %0 [
  ]

0:
  %r = musttail call i32 (i32, ...) @variadic(i32 %x, ...)
  ret i32 %r

loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ], !first !0
  %f = phi fast float [ 0.000000e+00, %entry ], [ %f, %loop ]
  %j = add i32 %i, 1
  br i1 false, label %loop, label %0, !llvm.loop !4

dead:
  unreachable
}

define void @calls(ptr %f, ptr addrspace(1) %g) personality ptr @personality {
  %1 = tail call fastcc noundef i32 (i32, ...) @variadic(i32 signext 1, ptr byval(%pair) align 4 %f) #2
  %2 = notail call nnan float %f(float 1.000000e+00) #3 [ "deopt"(i32 1, ptr %f), "empty"() ]
  call addrspace(1) void %g()
  %3 = call i32 asm sideeffect alignstack inteldialect unwind "mov $0, \22", "=r,*m"(ptr elementtype(i32) %f)
  %4 = call i32 @llvm.read_register.i32(metadata !5)
  %5 = call i1 @llvm.type.test(ptr %f, metadata !"name")
  callbr void asm "", "!i"()
          to label %next [label %done]

next:
  invoke void @plain() #2 [ "tag"(token none) ]
          to label %done unwind label %pad, !first !0

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [1 x ptr] [ptr @plain]
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught

done:
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void @plain()
          to label %done unwind label %dispatch

dispatch:
  %switch = catchswitch within none [label %one, label %two] unwind label %cleanup

one:
  %first = catchpad within %switch [ptr null, i32 64]
  catchret from %first to label %done

two:
  %second = catchpad within %switch []
  call void @plain() [ "funclet"(token %second) ]
  unreachable

cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind label %last

last:
  %outer = catchswitch within none [label %three] unwind to caller

three:
  %third = catchpad within %outer []
  invoke void @plain() [ "funclet"(token %third) ]
          to label %never unwind label %inner

never:
  unreachable

inner:
  %nested = cleanuppad within %third [i32 1]
  cleanupret from %nested unwind to caller

done:
  ret void
}

declare i32 @llvm.read_register.i32(metadata) #0

declare i1 @llvm.type.test(ptr, metadata) #1

attributes #0 = { nocallback nofree nosync nounwind willreturn memory(read) }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nounwind }
attributes #3 = { cold }

!0 = !{float 2.500000e+00}
!1 = !{i64 4}
!2 = !{i32 0, i32 2}
!3 = !{}
!4 = distinct !{!4, null}
!5 = !{!"sp"}
