//! The attributes that LLVM 23 knows by name.

keywords! {
    /// The name of an attribute. The order is the one that LLVM prints them in.
    AttrKind {
        AllocAlign = "allocalign", AllocatedPointer = "allocptr", AlwaysInline = "alwaysinline",
        Builtin = "builtin", Cold = "cold", Convergent = "convergent",
        CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete",
        CoroElideSafe = "coro_elide_safe", DeadOnReturn = "dead_on_return",
        DeadOnUnwind = "dead_on_unwind",
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation",
        Flatten = "flatten",
        FnRetThunkExtern = "fn_ret_thunk_extern", Hot = "hot", HybridPatchable = "hybrid_patchable",
        ImmArg = "immarg", InReg = "inreg", InlineHint = "inlinehint", JumpTable = "jumptable",
        MinSize = "minsize", MustProgress = "mustprogress", Naked = "naked", Nest = "nest",
        NoAlias = "noalias", NoBuiltin = "nobuiltin", NoCallback = "nocallback",
        NoCfCheck = "nocf_check", NoCreateUndefOrPoison = "nocreateundeforpoison",
        NoDivergenceSource = "nodivergencesource", NoDuplicate = "noduplicate", NoExt = "noext",
        NoFree = "nofree", NoIpa = "noipa", NoImplicitFloat = "noimplicitfloat", NoInline = "noinline",
        NoMerge = "nomerge", NoOutline = "nooutline", NoProfile = "noprofile", NoRecurse = "norecurse",
        NoRedZone = "noredzone", NoReturn = "noreturn", NoSanitizeBounds = "nosanitize_bounds",
        NoSanitizeCoverage = "nosanitize_coverage", NoSync = "nosync", NoUndef = "noundef",
        NoUnwind = "nounwind", NonLazyBind = "nonlazybind", NonNull = "nonnull",
        NullPointerIsValid = "null_pointer_is_valid", OptForFuzzing = "optforfuzzing",
        OptimizeForDebugging = "optdebug", OptimizeForSize = "optsize", OptimizeNone = "optnone",
        PresplitCoroutine = "presplitcoroutine", ReadNone = "readnone", ReadOnly = "readonly",
        Returned = "returned", ReturnsTwice = "returns_twice", SExt = "signext",
        SafeStack = "safestack", SanitizeAddress = "sanitize_address",
        SanitizeAllocToken = "sanitize_alloc_token", SanitizeHWAddress = "sanitize_hwaddress",
        SanitizeMemTag = "sanitize_memtag", SanitizeMemory = "sanitize_memory",
        SanitizeNumericalStability = "sanitize_numerical_stability",
        SanitizeRealtime = "sanitize_realtime",
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking", SanitizeThread = "sanitize_thread",
        SanitizeType = "sanitize_type", ShadowCallStack = "shadowcallstack",
        SkipProfile = "skipprofile", Speculatable = "speculatable",
        SpeculativeLoadHardening = "speculative_load_hardening", StackProtect = "ssp",
        StackProtectReq = "sspreq", StackProtectStrong = "sspstrong", StrictFP = "strictfp",
        SwiftAsync = "swiftasync", SwiftError = "swifterror", SwiftSelf = "swiftself",
        WillReturn = "willreturn", Writable = "writable", WriteOnly = "writeonly", ZExt = "zeroext",
        ByRef = "byref", ByVal = "byval", ElementType = "elementtype", InAlloca = "inalloca",
        Preallocated = "preallocated", StructRet = "sret", Alignment = "align",
        AllocKind = "allockind", AllocSize = "allocsize", Captures = "captures",
        DenormalFPEnv = "denormal_fpenv",
        Dereferenceable = "dereferenceable", DereferenceableOrNull = "dereferenceable_or_null",
        Memory = "memory", NoFPClass = "nofpclass", StackAlignment = "alignstack",
        UWTable = "uwtable", VScaleRange = "vscale_range", Range = "range",
        Initializes = "initializes",
    }
}

impl AttrKind {
    /// Whether it stands alone, with no payload. `dead_on_return` may also carry a number of bytes.
    pub fn is_flag(self) -> bool {
        self < Self::ByRef
    }

    /// Whether its payload is a type.
    pub fn takes_type(self) -> bool {
        (Self::ByRef..=Self::StructRet).contains(&self)
    }

    /// Whether its payload is a number.
    pub fn takes_int(self) -> bool {
        (Self::Alignment..=Self::VScaleRange).contains(&self)
    }
}
