//! The calls that the code generator makes for an operation that the target has no instruction for.
//!
//! The names are those of libgcc and compiler-rt, and of Arm's run-time ABI. Where it is not known whether a target has
//! the instruction, the call is taken to be possible.

use std::sync::LazyLock;

use attrium_ir::{
    AtomicOrdering, AttrKind, Attribute, BinaryOp, BlockId, CastOp, GlobalId, InstId, Module, Op,
    ThreadLocal, Type, TypeId, Value,
};
use attrium_program::function_attributes;
use attrium_program::models::Activities;
use rustc_hash::FxHashSet;

use crate::framework::Scope;

/// The intrinsics that stand for a function of libm.
pub(super) const MATHS: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma frexp ldexp llrint \
    llround log log10 log2 lrint lround modf nearbyint pow rint round roundeven sin sincos sinh sqrt tan tanh trunc";

static IN_MATHS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| MATHS.split_whitespace().collect());

/// The attributes that ask for a stack protector.
const PROTECTORS: [AttrKind; 3] =
    [AttrKind::StackProtect, AttrKind::StackProtectStrong, AttrKind::StackProtectReq];

/// The attributes that name a hook of `-finstrument-functions` or `-pg`, whose call a later pass adds.
const HOOKS: [&str; 4] = [
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
];

/// A symbol that may be called, and what it does.
pub(super) type Call = (String, Activities);

/// What a function's processor does by itself.
pub(super) struct Target {
    is_arm: bool,
    /// The widest of each, in bits; 0 if it has none.
    float_bits: u64,
    divide_bits: u64,
    multiply_bits: u64,
    atomic_bits: u64,
    /// Whether a thread's variables are made when it first uses them.
    has_lazy_thread_locals: bool,
}

/// Whether a module is compiled so that it may become a shared library.
pub fn is_shared_library(module: &Module) -> bool {
    let has_flag = |name| module.metadata.module_flag(&module.pools, name).is_some();
    let has_main = module.find_global("main").is_some_and(|main| !module[main].is_declaration());
    has_flag("PIC Level") && !has_flag("PIE Level") && !has_main
}

/// A shared library gets its thread-local storage from the loader, and on some systems every program does.
pub(super) fn has_lazy_thread_locals(module: &Module) -> bool {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    ["apple", "android", "openbsd"].iter().any(|system| triple.contains(system))
        || (is_shared_library(module) && !triple.contains("windows"))
}

impl Target {
    pub fn of(module: &Module, function: GlobalId, has_lazy_thread_locals: bool) -> Self {
        let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
        let text = |wanted: &str| {
            let value =
                function_attributes(module, function).as_slice().iter().find_map(
                    |attribute| match *attribute {
                        Attribute::String(key, value) if module.pools.bytes(key) == wanted.as_bytes() => {
                            Some(value)
                        }
                        _ => None,
                    },
                );
            value.map_or(&b""[..], |value| module.pools.bytes(value))
        };
        let has = |feature: &str| {
            text("target-features").split(|&byte| byte == b',').any(|each| each == feature.as_bytes())
        };
        let is = |names: &[&str]| names.iter().any(|name| triple.starts_with(name));
        let word = u64::from(module.layout.pointer_bits(0));
        let if_has = |feature, bits| if has(feature) { bits } else { 0 };
        let is_arm = is(&["arm", "thumb"]) && !is(&["arm64"]);
        let (float_bits, divide_bits, multiply_bits, atomic_bits) = if is(&["x86_64"]) {
            (80, 64, 128, if_has("+cx16", 128).max(64))
        } else if is(&["i386", "i486", "i586", "i686"]) {
            (80, 32, 64, 64)
        } else if is(&["aarch64", "arm64"]) {
            (64, 64, 128, 128)
        } else if is_arm {
            let is_small = triple.contains("v6m") || triple.contains("v8m.base");
            let divides = if_has("+hwdiv", 32).max(if_has("+hwdiv-arm", 32));
            let atomics = if triple.contains("v6m") {
                0
            } else if has("+mclass") || triple.contains("-none") {
                32
            } else {
                64
            };
            (if_has("+vfp2sp", 32).max(if_has("+fp64", 64)), divides, if is_small { 32 } else { 64 }, atomics)
        } else if is(&["riscv"]) {
            (
                if_has("+f", 32).max(if_has("+d", 64)),
                if_has("+m", word),
                if_has("+m", 2 * word),
                if_has("+a", word),
            )
        } else if is(&["avr", "msp430"]) {
            (0, 0, 0, 0)
        } else {
            (64, word, word, word.max(32))
        };
        let is_soft = text("use-soft-float") == b"true" || has("+soft-float");
        let float_bits = if is_soft { 0 } else { float_bits };
        Self { is_arm, float_bits, divide_bits, multiply_bits, atomic_bits, has_lazy_thread_locals }
    }
}

/// libgcc's name for a type, and that of Arm's ABI.
fn modes(is_float: bool, bits: u64) -> (&'static str, &'static str) {
    match (is_float, bits) {
        (true, 16) => ("hf", "h"),
        (true, 32) => ("sf", "f"),
        (true, 64) => ("df", "d"),
        (true, 80) => ("xf", ""),
        (true, _) => ("tf", ""),
        (false, ..=32) => ("si", "i"),
        (false, ..=64) => ("di", "l"),
        (false, _) => ("ti", ""),
    }
}

struct Lowering<'l> {
    module: &'l Module,
    target: &'l Target,
    calls: Vec<Call>,
}

impl Lowering<'_> {
    /// Whether the elements of a type are floating-point numbers, and their width.
    fn scalar(&self, ty: TypeId) -> (bool, u64) {
        let (pools, ty) = (&self.module.pools, self.module.pools.scalar_type(ty));
        (matches!(pools.ty(ty), Type::Float(_)), self.module.layout.bit_size(pools, ty).unwrap_or(0))
    }

    fn is_soft(&self, (is_float, bits): (bool, u64)) -> bool {
        is_float && (bits > self.target.float_bits || bits == 16)
    }

    fn add(&mut self, generic: String, on_arm: String) {
        self.calls.push((generic, Activities::empty()));
        self.calls.extend(self.target.is_arm.then(|| (format!("__aeabi_{on_arm}"), Activities::empty())));
    }

    fn float_operation(&mut self, name: &str, ty: TypeId) {
        let scalar = self.scalar(ty);
        if self.is_soft(scalar) {
            let (mode, letter) = modes(true, scalar.1);
            self.add(format!("__{name}{mode}3"), format!("{letter}{name}"));
        }
    }

    fn libm(&mut self, name: &str, ty: TypeId) {
        let suffix = match self.scalar(ty).1 {
            ..=32 => "f",
            64 => "",
            _ => "l",
        };
        self.calls.push((format!("{name}{suffix}"), Activities::empty()));
    }

    fn binary(&mut self, op: BinaryOp, ty: TypeId) {
        let bits = self.scalar(ty).1;
        let (mode, letter) = modes(false, bits);
        let sign = if matches!(op, BinaryOp::UDiv | BinaryOp::URem) { "u" } else { "" };
        let is_wide = bits > u64::from(self.module.layout.pointer_bits(0));
        match op {
            BinaryOp::FAdd => self.float_operation("add", ty),
            BinaryOp::FSub => self.float_operation("sub", ty),
            BinaryOp::FMul => self.float_operation("mul", ty),
            BinaryOp::FDiv => self.float_operation("div", ty),
            BinaryOp::FRem => self.libm("fmod", ty),
            BinaryOp::SDiv | BinaryOp::UDiv if bits > self.target.divide_bits => {
                self.add(format!("__{sign}div{mode}3"), format!("{sign}{letter}div"));
                self.add(format!("__{sign}divmod{mode}4"), format!("{sign}{letter}divmod"));
            }
            BinaryOp::SRem | BinaryOp::URem if bits > self.target.divide_bits => {
                self.add(format!("__{sign}mod{mode}3"), format!("{sign}{letter}divmod"));
            }
            BinaryOp::Mul if bits > self.target.multiply_bits => {
                self.add(format!("__mul{mode}3"), "lmul".into())
            }
            BinaryOp::Shl if is_wide => self.add(format!("__ashl{mode}3"), "llsl".into()),
            BinaryOp::LShr if is_wide => self.add(format!("__lshr{mode}3"), "llsr".into()),
            BinaryOp::AShr if is_wide => self.add(format!("__ashr{mode}3"), "lasr".into()),
            _ => {}
        }
    }

    fn cast(&mut self, op: CastOp, from: TypeId, to: TypeId) {
        let (from, to) = (self.scalar(from), self.scalar(to));
        let is_wide =
            |(is_float, bits): (bool, u64)| !is_float && bits > u64::from(self.module.layout.pointer_bits(0));
        if ![from, to].into_iter().any(|scalar| self.is_soft(scalar) || is_wide(scalar)) {
            return;
        }
        let ((source, s), (result, r)) = (modes(from.0, from.1), modes(to.0, to.1));
        match op {
            CastOp::FpToSi => self.add(format!("__fix{source}{result}"), format!("{s}2{r}z")),
            CastOp::FpToUi => self.add(format!("__fixuns{source}{result}"), format!("{s}2u{r}z")),
            CastOp::SiToFp => self.add(format!("__float{source}{result}"), format!("{s}2{r}")),
            CastOp::UiToFp => self.add(format!("__floatun{source}{result}"), format!("u{s}2{r}")),
            CastOp::FpExt => self.add(format!("__extend{source}{result}2"), format!("{s}2{r}")),
            CastOp::FpTrunc => self.add(format!("__trunc{source}{result}2"), format!("{s}2{r}")),
            _ => {}
        }
    }

    fn intrinsic(&mut self, name: &str, ty: TypeId) {
        match name {
            "memcpy" | "memmove" | "memset" => {
                let on_arm = if name == "memset" { &["memset", "memclr"][..] } else { &[name] };
                for (on_arm, align) in
                    on_arm.iter().flat_map(|name| ["", "4", "8"].map(|align| (name, align)))
                {
                    self.add(name.into(), format!("{on_arm}{align}"));
                }
                self.calls.dedup();
            }
            "fmuladd" => ["mul", "add"].into_iter().for_each(|name| self.float_operation(name, ty)),
            "ctpop" => self
                .calls
                .push((format!("__popcount{}2", modes(false, self.scalar(ty).1).0), Activities::empty())),
            "minnum" => self.libm("fmin", ty),
            "maxnum" => self.libm("fmax", ty),
            "powi" => {
                self.calls.push((format!("__powi{}2", modes(true, self.scalar(ty).1).0), Activities::empty()))
            }
            _ if IN_MATHS.contains(name) => self.libm(name, ty),
            _ => {}
        }
    }
}

/// The calls that one instruction may become.
pub(super) fn calls(scope: Scope<'_>, target: &Target, inst: InstId) -> Vec<Call> {
    let (module, body) = (scope.stage.program.module, &*scope.view.body);
    let (ty, operands) = (body[inst].ty, body.operands(inst));
    let mut lowering = Lowering { module, target, calls: Vec::new() };
    match body[inst].op {
        Op::Binary(op) => lowering.binary(op, ty),
        Op::Cast(op) => lowering.cast(op, module.type_of(body, operands[0]), ty),
        Op::FCmp(_) => {
            let scalar = lowering.scalar(module.type_of(body, operands[0]));
            let (mode, letter) = modes(true, scalar.1);
            for test in ["eq", "ne", "lt", "le", "gt", "ge", "unord"]
                .into_iter()
                .filter(|_| scalar.1 > target.float_bits)
            {
                lowering.add(format!("__{test}{mode}2"), format!("{letter}cmp{}", &test[..2]));
            }
        }
        Op::Ret
            if scope.view.has_frame
                && PROTECTORS
                    .iter()
                    .any(|&kind| function_attributes(module, scope.function.id).has(kind)) =>
        {
            lowering.calls.push(("__stack_chk_fail".into(), Activities::empty()))
        }
        Op::Resume => lowering.calls.push(("_Unwind_Resume".into(), Activities::empty())),
        Op::Call(call) if scope.view.site(call).intrinsic.is_some() => {
            let name =
                scope.view.site(call).callee.map(|callee| module.display_name(callee)).unwrap_or_default();
            let mut words =
                name.split('.').filter(|word| !matches!(*word, "llvm" | "experimental" | "constrained"));
            let ty = operands.get(1).map_or(ty, |&first| module.type_of(body, first));
            lowering.intrinsic(words.next().unwrap_or_default(), ty);
        }
        _ => {}
    }
    if inst == body.first_inst(BlockId::ENTRY) {
        let (pools, attributes) = (&module.pools, function_attributes(module, scope.function.id));
        let hooks = HOOKS.iter().filter_map(|key| attributes.string(pools.find_symbol(key)?));
        lowering.calls.extend(
            hooks.map(|hook| (String::from_utf8_lossy(pools.bytes(hook)).into(), Activities::empty())),
        );
    }
    if let Some(access) =
        module.memory_access(body, inst).filter(|it| it.access.ordering != AtomicOrdering::NotAtomic)
    {
        let bytes = module.layout.store_size(&module.pools, access.ty).unwrap_or(0);
        // libatomic guards with a mutex what the processor cannot do at once.
        if 8 * bytes > target.atomic_bits || access.access.align.bytes() < bytes {
            let name = match body[inst].op {
                Op::Load(_) => "load",
                Op::Store(_) => "store",
                _ => "compare_exchange",
            };
            let names = [format!("__atomic_{name}"), format!("__atomic_{name}_{bytes}")];
            lowering.calls.extend(names.map(|name| (name, Activities::LOCK)));
        }
    }
    let is_lazy = |operand: &Value| {
        let model = operand.as_global().map(|id| module[id].thread_local);
        matches!(model, Some(ThreadLocal::GeneralDynamic | ThreadLocal::LocalDynamic))
    };
    if target.has_lazy_thread_locals && operands.iter().any(is_lazy) {
        lowering.calls.push(("__tls_get_addr".into(), Activities::ALLOCATE | Activities::LOCK));
    }
    lowering.calls
}
